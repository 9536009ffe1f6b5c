#pragma once

#include "planner/purchase_context.hpp"

namespace trimtab::planner {

/// Puts each PACK gang that the batches from `first` on hold onto fewer hosts, where that costs no more.
void gather_pack_gangs(const PurchaseContext& context, std::size_t first);

}  // namespace trimtab::planner
