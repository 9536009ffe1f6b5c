#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "tools/namespace.hpp"

namespace trimtab::tools {

/// Writes a plugin's project from sdk/templates into a folder that is missing or empty, and gives the files' names.
/// Throws InputError, having written nothing, if the kind, the name or the folder will not do.
std::vector<std::string> write_project(const std::string& kind, const std::string& name,
                                       const std::filesystem::path& folder);

}  // namespace trimtab::tools
