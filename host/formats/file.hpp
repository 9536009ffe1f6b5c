#pragma once

#include <filesystem>
#include <string>

namespace trimtab::host {

/// The whole of a text file or pipe. Throws InputError if it cannot be read or holds more than `max_mebibytes`.
std::string read_file(const std::filesystem::path& file, std::size_t max_mebibytes);

/// Makes a path absolute. A relative one starts at `folder`, and "~/" at the user's home.
std::filesystem::path resolve_path(const std::filesystem::path& folder, std::string_view path);

/// Trimtab's folder under an XDG variable, or under its `fallback` in the user's home. Empty if neither is known.
std::filesystem::path user_folder(const char* variable, std::string_view fallback);

}  // namespace trimtab::host
