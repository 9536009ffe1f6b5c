#pragma once

#include "host/reconciling/context.hpp"

namespace trimtab::host {

/// Usage that no row accounts for can be cut off only by ending the node, and that takes all of its work.
bool may_cut_off_all(const Worker& worker, const ReconcilerContext& context);

/// The drain that the worker's state calls for now, if any. It is noted as sent.
std::optional<Drain> drain_for(Worker& worker, ReconcilerContext& context);

/// The call that would make a running worker's node cordoned or not, as the latest round wants it, if one is due.
std::optional<Drain> cordon_for(Worker& worker, const ReconcilerContext& context);

/// Whether a draining worker is past its deadline, and the cluster has had the chance to learn of that deadline.
bool is_due_for_force(const Worker& worker, const ReconcilerContext& context);

}  // namespace trimtab::host
