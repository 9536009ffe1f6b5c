#pragma once

#include "tools/simulator/report/comparison.hpp"

namespace trimtab::tools {

/// One page with the table and the plots. It has no script and loads nothing.
std::string comparison_html(const Comparison& comparison);

}  // namespace trimtab::tools
