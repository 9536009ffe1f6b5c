#pragma once

#include <filesystem>
#include <string_view>

#include "tools/namespace.hpp"

namespace trimtab::tools {

/// For use before a long run. Changes nothing. Throws InputError if the file could not be written, or is
/// named like a scenario or a trace, which a typo would overwrite.
void check_report_file(const std::filesystem::path& file);

void write_report_file(const std::filesystem::path& file, std::string_view page);

}  // namespace trimtab::tools
