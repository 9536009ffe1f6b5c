#pragma once

#include "planner/purchases.hpp"
#include "planner/scorer_chain.hpp"

namespace trimtab::planner {

/// Why each type was bought, what put the others behind, and why each idle node stays.
Explanation explain(const Problem& problem, ScorerChain& scorer_chain, const Purchases& purchases,
                    const Removals& removals, const Plan& plan);

}  // namespace trimtab::planner
