#pragma once

#include <string_view>

namespace trimtab::fuzz {

/// Whether the parser of that name accepts the input. Throws if it does anything but refuse it properly or give a
/// sound result.
bool accepts(std::string_view parser, std::string_view input);

}  // namespace trimtab::fuzz
