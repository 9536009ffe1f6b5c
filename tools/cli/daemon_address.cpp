#include "tools/cli/daemon_address.hpp"

#include "host/base/toml.hpp"
#include "host/config/sidecar.hpp"

namespace trimtab::tools {

Config read_daemon_address(const std::filesystem::path& file) {
    const Field whole = with_sidecar_defaults(read_toml(file));
    Document part{whole.file(), whole.item()};
    std::erase_if(part.root.items, [](const Document::Item& item) {
        return item.key != "name" && item.key != "state_dir" && item.key != "api";
    });
    return parse_config(Field(std::move(part)));
}

}  // namespace trimtab::tools
