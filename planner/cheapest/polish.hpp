#pragma once

#include "planner/cheapest/order.hpp"

namespace trimtab::planner {

/// Mends what rounding cost: moves each lot to the cheapest type that holds it, then repacks the most wasteful pairs
/// of hosts. `budget` has paid for the lots and is kept in step. `values` are by kind, `markups` by type.
void polish(const Order& order, std::vector<Lot>& lots, Budget& budget, std::span<const double> values,
            std::span<const double> markups);

}  // namespace trimtab::planner
