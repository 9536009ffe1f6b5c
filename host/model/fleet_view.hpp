#pragma once

#include "host/model/rules.hpp"
#include "trimtab/fleet.hpp"

namespace trimtab::host {

/// How much of what the type declares is in use on a node. Nothing for an unknown type.
Resources declared_usage(const NodeType* type, const Resources& total, const Resources& available);

/// The work that the node lists, and one inferred row for any usage that this does not account for.
std::vector<RunningWork> running_work(const Node& node, const NodeType* type);

/// The snapshot as scorers and strategies see it. Its types and nodes are in step with the rules' and the snapshot's.
FleetView view_of(const Rules& rules, const Snapshot& snapshot);
/// The same, without the nodes' totals, free amounts and labels.
FleetView outline_of(const Rules& rules, const Snapshot& snapshot);

}  // namespace trimtab::host
