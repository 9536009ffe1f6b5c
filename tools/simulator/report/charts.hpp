// What the report plots.
#pragma once

#include "tools/simulator/report/comparison.hpp"
#include "tools/simulator/report/plot.hpp"

namespace trimtab::tools {

/// One subject, with a plot for each trial. All its plots have the same series.
struct Chart {
    std::string_view heading;
    std::string_view meaning;
    std::vector<Plot> plots;
    Extent extent;
};

std::vector<Chart> charts_of(const Comparison& comparison);

}  // namespace trimtab::tools
