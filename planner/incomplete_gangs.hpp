#pragma once

#include "planner/removals.hpp"

namespace trimtab::planner {

/// Deals with the hosts that were bought for gangs which failed launches have left unmet. After the first few tries,
/// those that are still starting and not `needed` are called off. A gang that loses hosts is marked as abandoned.
void abandon_incomplete_gangs(const Problem& problem, const std::vector<std::uint8_t>& needed,
                              const std::vector<std::int64_t>& bought, Removals& removals, std::vector<Unmet>& unmet);

}  // namespace trimtab::planner
