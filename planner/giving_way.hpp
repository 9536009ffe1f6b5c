// Idle nodes leave early where a limit holds back work that they cannot run.
#pragma once

#include "planner/removals.hpp"

namespace trimtab::planner {

/// The host refuses such a plan.
bool gives_way_for_nothing(const Plan& plan, const Rules& rules, const Snapshot& snapshot);

/// The idle nodes and waiting hosts that the plan has no need of, the least valuable first.
std::vector<Removals::Unit> units_that_may_give_way(const Problem& problem, const Plan& plan);

/// The fewest of `units` that have to go for the hosts that `ahead` wants, which is a plan made with all of them gone.
/// `plan` is the one with none gone.
std::vector<Termination> fewest_to_give_way(const Problem& problem, const std::vector<Removals::Unit>& units,
                                            const Plan& plan, const Plan& ahead);

}  // namespace trimtab::planner
