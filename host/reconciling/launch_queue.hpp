#pragma once

#include "host/model/plan.hpp"
#include "host/reconciling/fleet.hpp"

namespace trimtab::host {

/// Queues the plan's launches, and notes on each host that has yet to join which work it is meant for.
void queue_launches(const Snapshot& snapshot, const Plan& plan, ReconcilerContext& context, Fleet& fleet);

}  // namespace trimtab::host
