#pragma once

#include "planner/cheapest/relaxation.hpp"

namespace trimtab::planner {

/// Whole hosts near the solved relaxation of the whole order. A remainder too small to matter is left out.
std::vector<Lot> round_to_hosts(const Order& order, Packer& packer, const Master& solved, const Budget& budget);

}  // namespace trimtab::planner
