#pragma once

#include "each_eligible.hpp"

namespace trimtab::policies {

/// The largest need for one resource that the node has room for. Gaps on different GPUs do not add up.
inline Amount room_in(const Nodes& nodes, std::uint32_t node, std::uint32_t column) {
    const Amount available = nodes.available(column)[node];
    if (column != column::gpu) return available;
    Amount untouched = 0;
    Amount largest = 0;
    for (const Amount free : nodes.gpus(node)) {
        untouched += static_cast<Amount>(free == one);
        largest = std::max(largest, free);
    }
    return std::min(available, std::max(untouched * one, largest));
}

/// The eligible node that comes closest to fitting, judged by the resource that it is shortest of.
inline std::uint32_t nearest_to_fitting(const Placement& placement) {
    std::uint32_t nearest = no_index;
    double nearest_part = -1;
    each_eligible(placement, [&](std::uint32_t node) {
        double part = 1;
        for (const Need& need : placement.needs()) {
            part = std::min(part, to_units(room_in(placement.nodes(), node, need.column)) / to_units(need.amount));
        }
        if (part > nearest_part) std::tie(nearest, nearest_part) = std::pair(node, part);
        return true;
    });
    return nearest;
}

}  // namespace trimtab::policies
