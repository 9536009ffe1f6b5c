#pragma once

#include "planner/purchase_context.hpp"

namespace trimtab::planner {

/// Buys a near-cheapest mix of the tier's types for the group, by column generation over packings of one host. It may
/// leave work over: what limits keep out, and a remainder too small to matter. It gives the pending items that it dealt
/// with; any others are to be offered the room on those hosts, and then searched for in turn.
Group buy_cheapest(PurchaseContext& context, const Group& group, std::uint32_t tier);

}  // namespace trimtab::planner
