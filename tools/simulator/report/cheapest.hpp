#pragma once

#include "tools/simulator/report/comparison.hpp"

namespace trimtab::tools {

/// One sentence: which configuration is cheapest, and what that costs in waiting. Empty if only one ran.
std::string cheapest_text(const Comparison& comparison);

}  // namespace trimtab::tools
