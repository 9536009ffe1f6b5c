#pragma once

#include <string>
#include <string_view>

#include "tools/namespace.hpp"

namespace trimtab::tools {

/// Safe between tags and in a quoted attribute, in HTML and SVG.
std::string escaped(std::string_view text);

}  // namespace trimtab::tools
