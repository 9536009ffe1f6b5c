// The order in which work gets what the limits allow.
#pragma once

#include "planner/budget.hpp"

namespace trimtab::planner {

/// Under a limit that types share, the smallest first, since that serves the most. Otherwise work with the fewest types
/// to choose from goes first.
Items in_turn(const Problem& problem, const Budget& budget, const Items& items);
/// The same for all the gangs. Of equal ones, the earlier goes first.
std::vector<std::uint32_t> gangs_in_turn(const Problem& problem, const Budget& budget);

}  // namespace trimtab::planner
