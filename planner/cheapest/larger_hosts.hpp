#pragma once

#include "planner/cheapest/cover_problem.hpp"

namespace trimtab::planner {

/// Trades many small hosts for fewer large ones at the same price. A large node is harder to empty, so no host grows
/// past a small share of the purchase. `budget` is as it was before the batches.
void prefer_larger_hosts(const CoverProblem& cover, Budget budget, std::vector<Batch>& batches);

}  // namespace trimtab::planner
