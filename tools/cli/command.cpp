#include "tools/cli/command.hpp"

#include <spdlog/spdlog.h>

#include <charconv>

#include "host/loading/plugin_registry.hpp"

namespace trimtab::tools {

std::string Arguments::text(std::string_view option, std::string_view fallback) const {
    const std::vector<std::string> given = texts(option);
    return given.empty() ? std::string(fallback) : given.back();
}

std::vector<std::string> Arguments::texts(std::string_view option) const {
    const auto found = values_.find(option);
    return found == values_.end() ? std::vector<std::string>{} : found->second;
}

std::uint64_t Arguments::whole_number(std::string_view option, std::uint64_t fallback) const {
    if (!has(option)) return fallback;
    const std::string given = text(option);
    std::uint64_t number = 0;
    const auto [end, error] = std::from_chars(given.data(), given.data() + given.size(), number);
    if (error != std::errc{} || end != given.data() + given.size()) {
        throw InputError(fmt::format("--{} must be a whole number of at least 0, not \"{}\"", option, given));
    }
    return number;
}

std::vector<std::filesystem::path> Arguments::plugin_path(const std::vector<std::filesystem::path>& configured) const {
    const std::vector<std::string> given = texts("plugin-dir");
    std::vector<std::filesystem::path> directories(given.begin(), given.end());
    directories.insert(directories.end(), configured.begin(), configured.end());
    for (const std::filesystem::path& directory : directories) {
        std::error_code ignored;
        if (!is_directory(directory, ignored)) spdlog::warn("there is no plugin directory {}", directory.string());
    }
    return plugin_search_path(std::move(directories));
}

Option config_option() {
    return {.name = "config", .value_name = "FILE", .help = "the configuration, in TOML", .required = true};
}

}  // namespace trimtab::tools
