#pragma once

#include "tests/bench/packing/experiment.hpp"

namespace trimtab::packing {

struct Panel {
    std::string list;
    std::vector<std::pair<std::string, Filling>> curves;  ///< by policy, in the same order in every panel
    std::array<double, 2> published{};                    ///< FGD's allocation at 100% and at the final load
};

/// Allocation against arrived load as an SVG picture, two panels to a row.
std::string plot(const std::vector<Panel>& panels);

}  // namespace trimtab::packing
