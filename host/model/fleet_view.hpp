#pragma once

#include "host/model/rules.hpp"
#include "trimtab/detail/marshal.hpp"

namespace trimtab::host {

/// How much of what the type declares is in use on a node. Nothing for an unknown type.
Resources declared_usage(const NodeType* type, const Resources& total, const Resources& available);

/// The work that the node lists, and one inferred row for any usage that this does not account for.
std::vector<RunningWork> running_work(const Node& node, const NodeType* type);

/// The snapshot as scorers and strategies see it, with types and nodes in step with the rules' and the snapshot's. It
/// refers to the text of both.
const trimtab_fleet* lend_fleet(detail::Arena& arena, const Rules& rules, const Snapshot& snapshot);

}  // namespace trimtab::host
