// The best that any plan could do for a tiny problem, found by trying everything. It shares no code with the planner.
#pragma once

#include "host/model/plan.hpp"
#include "host/model/rules.hpp"

namespace trimtab::test {

struct Outcome {
    std::int64_t shapes_with_a_host = 0;
    std::int64_t gangs = 0;
    std::int64_t bundles = 0;
    std::int64_t requests = 0;
    double cost = 0;

    auto served() const { return std::tuple(shapes_with_a_host, gangs, bundles, requests); }
};

/// For running nodes, single hosts, and gangs of one row of bundles, with no selectors and no GPUs.
Outcome best_outcome(const host::Rules& rules, const host::Snapshot& snapshot);
Outcome outcome_of(const host::Plan& plan, const host::Rules& rules, const host::Snapshot& snapshot);

}  // namespace trimtab::test
