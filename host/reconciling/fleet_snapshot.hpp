#pragma once

#include "host/reconciling/membership.hpp"

namespace trimtab::host {

/// Has the nodes, the demand and the sizes, which it moves out of the observation.
Snapshot build_snapshot(Observation& observation, ReconcilerContext& context, Fleet& fleet, Membership& membership);

/// Whether `after`, which no strategy has seen, would get the plan that `before` got, but for time and idleness.
bool plan_alike(const Snapshot& before, const Snapshot& after, const Rules& rules);

}  // namespace trimtab::host
