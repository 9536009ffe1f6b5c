// Reasons quote the output of other programs, which was written for a terminal.
#pragma once

#include <string>
#include <string_view>

#include "tools/namespace.hpp"

namespace trimtab::tools {

/// Without ANSI codes, and with only the error of each Python traceback, which joins the line before it.
std::string without_terminal_output(std::string_view text);

/// The same on one line, and cut at 600 bytes.
std::string plain_reason(std::string_view text);

}  // namespace trimtab::tools
