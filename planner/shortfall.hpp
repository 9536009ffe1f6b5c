// Why work is left unmet.
#pragma once

#include "planner/budget.hpp"
#include "planner/scorer_chain.hpp"

namespace trimtab::planner {

/// Whether it is proven that no node and no type, at its declared size or its real one, could ever hold a request of
/// the item.
bool infeasible(const Problem& problem, const Item& item);

/// The limit, label, size or veto that keeps each type from serving `count` requests of the item.
std::string why_unmet(const Problem& problem, ScorerChain& scorer_chain, const Budget& budget, const Item& item,
                      std::int64_t count);

/// Names the first scorer that vetoed the candidate, and why; empty if none did. Needs verdicts with reasons.
std::string veto_text(const ScorerChain& scorer_chain, const Verdicts& verdicts, std::uint32_t candidate);

/// "a, b, c and 4 more"
std::string some_of(const std::vector<std::string>& names, std::size_t most = 4);

}  // namespace trimtab::planner
