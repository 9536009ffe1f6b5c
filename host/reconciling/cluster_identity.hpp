// Tells a head that was replaced from an address that leads to someone else's cluster.
#pragma once

#include "host/reconciling/fleet.hpp"

namespace trimtab::host {

/// Null if there is none.
const Member* live_head(const Observation& observation);

/// Where the head is, in a form that only serves to be compared. `connector` stands for the way to it.
std::string head_location(const Observation& observation, const std::string& connector);
/// Whether its recorded location has a head's address in it.
bool has_had_head(const ClusterRecord& cluster);

/// Moves workers to the observed cluster if it has taken the place of theirs. It has if it shows a machine from
/// there, if its head is where theirs was, or if a provider lists its head as ours. `last` is the cluster that we had.
void follow_replaced_head(const Observation& observation, const ClusterRecord& last, const ClusterView& view,
                          Fleet& fleet);

/// Whether some workers have joined another cluster, and none belongs to this one.
bool is_foreign(const std::string& cluster_id, const Fleet& fleet);

}  // namespace trimtab::host
