// Ray may kill every task whose resources equal those of a request reported as infeasible, whatever its selector. So
// the host's verdict is passed on only where nothing that Ray hides or adds could make it wrong.
#pragma once

#include "plugins/ray/node_table.hpp"

namespace trimtab::ray {

bool has_infeasible(const Report& report);
/// Adds those of the host's infeasible requests, gangs and minimums that are safe to report and still in `state`.
void add_infeasible(const Report& report, const wire::State& state, const NodeTable& nodes, wire::Report& message);

/// Whether Ray may find this resource on a host of the type, although the type does not declare it.
bool may_be_detected(std::string_view resource, const NodeType& type);

}  // namespace trimtab::ray
