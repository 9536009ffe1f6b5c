#pragma once

#include "planner/cheapest/order.hpp"

namespace trimtab::planner {

/// Rounding is at its worst on a few hosts, where it may even leave out work that the limits have room for. This tries
/// the mixes of a small order one by one, for a bounded number of steps, and replaces `lots` if one holds all the work
/// and they do not, or holds it for less. `values` are by kind and only guide the search.
void improve_exactly(const Order& order, const Budget& budget, std::span<const double> values, std::vector<Lot>& lots);

}  // namespace trimtab::planner
