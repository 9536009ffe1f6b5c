#pragma once

#include "planner/rationing/small_problem.hpp"

namespace trimtab::planner {

/// Which work goes where.
struct Allocation {
    std::vector<std::pair<std::uint32_t, Held>> on_rows;
    /// Hosts that are not nodes yet, but for those that stay empty. Some may have been bought already.
    std::vector<Purchases::Batch> on_new_hosts;
};

/// The best use of what the limits allow, in this order: hosts for the most shapes that have none, the most gangs and
/// then bundles, the most requests, the least cost. It is exact unless the search runs out of steps.
Allocation allocate(const Problem& problem, const SmallProblem& small, const Budget& budget);

}  // namespace trimtab::planner
