// How old the demand and usage that the GCS shows may be.
#pragma once

#include <array>

#include "trimtab/cluster_model.hpp"

namespace trimtab::ray {

/// How often the GCS asks nodes for their load, and how often a submitter tells its node of its backlog.
inline constexpr std::array load_variables{"RAY_gcs_pull_resource_loads_period_milliseconds",
                                           "RAY_core_worker_internal_heartbeat_ms"};

/// The sum of the two, since news of a backlog waits for one and then for the other.
Seconds load_period(const std::string& system_config);

/// Whether a node has room for work that is said to be waiting. Usage is newer than backlog, so it may have ended.
bool may_have_stale_demand(const Observation& observation);

}  // namespace trimtab::ray
