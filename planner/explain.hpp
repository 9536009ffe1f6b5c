#pragma once

#include "planner/purchases.hpp"
#include "planner/scorer_chain.hpp"

namespace trimtab::planner {

/// Why each type was bought, and what put the others behind.
Explanation explain(const Problem& problem, ScorerChain& scorer_chain, const Purchases& purchases, const Plan& plan);

}  // namespace trimtab::planner
