#pragma once

#include "planner/purchase_context.hpp"

namespace trimtab::planner {

/// Buys for the pending items so that the scorers' groups come as near to their shares as they can.
///
/// Types that every scorer puts in the same group form a pool. Each pool gets the plan that would serve all the work
/// from it alone, and hosts are then taken one at a time from the plan of the pool that is furthest behind.
void buy_in_shares(const PurchaseContext& context);

}  // namespace trimtab::planner
