#pragma once

#include "tools/simulator/report/comparison.hpp"

namespace trimtab::tools {

/// The base configuration's figures at the top level, and the others' under `variants`.
std::string comparison_json(const Comparison& comparison);

}  // namespace trimtab::tools
