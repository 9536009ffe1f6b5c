#include "host/loading/edition.hpp"

#include <fmt/core.h>
#include <sys/stat.h>

namespace trimtab::host {

std::string stamp_of(const std::filesystem::path& file) {
    struct stat status {};
    if (::stat(file.c_str(), &status) != 0) return {};
    return fmt::format("{}:{}:{}:{}:{}.{}", status.st_dev, status.st_ino, status.st_mode, status.st_size,
                       status.st_ctim.tv_sec, status.st_ctim.tv_nsec);
}

Value to_value(const Edition& edition) {
    return Value::table({{"kind", edition.id.kind},
                         {"name", edition.id.name},
                         {"file", edition.file.string()},
                         {"stamp", edition.stamp}});
}

Edition edition_from(const Value& value) {
    return {{value["kind"].text(), value["name"].text()}, value["file"].text(), value["stamp"].text()};
}

}  // namespace trimtab::host
