#pragma once

#include <string>
#include <vector>

#include "tools/namespace.hpp"

namespace trimtab::tools {

/// Runs the command that the words name, reports any failure on standard error, and gives the exit status.
int run_program(const std::vector<std::string>& words) noexcept;

}  // namespace trimtab::tools
