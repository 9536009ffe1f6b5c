#pragma once

#include <cstring>

#include "trimtab/policy.hpp"

namespace trimtab::policies {

/// Calls `visit` for each eligible node in order of id, starting at `first`, until it returns false.
template <class Visit>
void each_eligible(const Placement& placement, Visit visit, std::size_t first = 0) {
    const auto eligible = placement.eligible();
    for (std::size_t node = first; node < eligible.size(); ++node) {
        if (eligible[node] == 0) {
            const void* next = std::memchr(&eligible[node], 1, eligible.size() - node);
            if (next == nullptr) return;
            node = static_cast<const std::uint8_t*>(next) - eligible.data();
        }
        if (!visit(static_cast<std::uint32_t>(node))) return;
    }
}

}  // namespace trimtab::policies
