// How hybrid orders nodes: by score, lowest first, and then by id.
#pragma once

#include <array>

#include "trimtab/policy.hpp"

namespace trimtab::policies {

enum class Order : std::uint8_t {
    least_loaded,  ///< by utilisation, which counts as 0 below the threshold
    least_free_gpu,
    most_free_gpu,
};

struct Score {
    Order order = Order::least_loaded;
    double threshold = 0;

    /// Never negative. `added` is CPU, memory and object store that count as used besides.
    double operator()(const Nodes& nodes, std::uint32_t node, const std::array<Amount, 3>& added = {}) const {
        if (order != Order::least_loaded) {
            const auto free = static_cast<double>(nodes.available(column::gpu)[node]);
            return order == Order::least_free_gpu ? free : 1 / (1 + free);
        }
        double utilisation = 0;
        for (const std::uint32_t load : {column::cpu, column::memory, column::object_store}) {
            const Amount total = nodes.total(load)[node];
            const Amount used = total - nodes.available(load)[node] + added[load];
            if (total > 0) utilisation = std::max(utilisation, static_cast<double>(used) / static_cast<double>(total));
        }
        return utilisation < threshold ? 0 : utilisation;
    }
};

}  // namespace trimtab::policies
