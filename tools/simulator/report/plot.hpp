// Plots over time, as inline SVG. They stretch to any width while their text keeps its size.
#pragma once

#include "tools/namespace.hpp"
#include "trimtab/model.hpp"

namespace trimtab::tools {

struct Series {
    std::string name;
    std::string_view colour;
    std::vector<double> values;  ///< each holds from its time until the next
};

struct Plot {
    std::vector<Seconds> times;
    std::vector<Series> series;
    bool stacked = false;

    double peak() const;
};

/// What the axes must reach. Plots that are to be compared share one.
struct Extent {
    Seconds time = 0;
    double value = 0;
    bool whole_values = true;
};

/// `label` is for screen readers.
std::string plot_svg(const Plot& plot, Extent extent, std::string_view label);

}  // namespace trimtab::tools
