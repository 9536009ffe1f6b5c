// Sharing out too little is partly heuristic, so the next plan could find a little more to do. Doing that at once keeps
// the fleet from changing while nothing else does.
#pragma once

#include "host/model/plan.hpp"
#include "host/model/rules.hpp"
#include "planner/namespace.hpp"

namespace trimtab::planner {

/// The next round's snapshot: the plan's new hosts are starting, in the order of its rows, and those that go are
/// draining or, if they were queued, gone.
Snapshot carried_out(const Rules& rules, const Snapshot& snapshot, const Plan& plan);

/// One plan for the snapshot that does both, where `next` is for the snapshot after `first`. Nothing if `next` calls
/// off a launch of `first`.
std::optional<Plan> merged(const Snapshot& snapshot, const Plan& first, Plan next);

}  // namespace trimtab::planner
