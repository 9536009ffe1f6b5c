#pragma once

#include "planner/purchase_context.hpp"

namespace trimtab::planner {

/// Buys empty hosts up to each type's `min_workers`. False if a limit or a veto left some type short.
bool buy_min_workers(const Problem& problem, ScorerChain& scorer_chain, Purchases& purchases);

/// Buys empty hosts until the purchases have as many of each type as these launches, as far as limits allow.
void buy_floor(Purchases& purchases, const std::vector<Launch>& floor);

/// Puts the pending items on the room left in the purchases, then on new hosts, as far as limits and scorers allow.
void buy_for(const Problem& problem, ScorerChain& scorer_chain, Purchases& purchases,
             std::span<PendingItem> pending_items);

/// Buys new hosts in the best tier that has room, without regard to shares.
void buy_by_rank(const PurchaseContext& context);

}  // namespace trimtab::planner
