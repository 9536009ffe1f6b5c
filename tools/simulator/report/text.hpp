#pragma once

#include "tools/simulator/report/comparison.hpp"

namespace trimtab::tools {

struct TextStyle {
    bool colour = false;
    std::size_t max_moments = 40;
};

/// For a terminal: the base configuration's timeline and accounts, then the figures of each.
std::string comparison_text(const Comparison& comparison, TextStyle style);

}  // namespace trimtab::tools
