#pragma once

#include "planner/purchase_context.hpp"

namespace trimtab::planner {

/// Fills a unit of every type, buys the one that the scorers like best, and repeats until the group is served or
/// nothing more can be bought. This follows any scorer exactly, whatever its ranks depend on.
void buy_best_first(PurchaseContext& context, const Group& group);

}  // namespace trimtab::planner
