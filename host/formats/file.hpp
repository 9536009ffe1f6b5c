#pragma once

#include <filesystem>
#include <string>

namespace trimtab::host {

/// The whole of a file or pipe. Throws InputError if it cannot be read or holds more than `max_mebibytes`.
std::string read_file(const std::filesystem::path& file, std::size_t max_mebibytes);

}  // namespace trimtab::host
