#pragma once

#include "host/config/config.hpp"
#include "host/simulation/cluster_model.hpp"
#include "host/simulation/workload.hpp"

namespace trimtab::host {

/// A configuration whose cluster and providers are `sim`, with [simulation] and [workloads.NAME] tables added.
struct Scenario {
    Config config;
    std::string description;
    std::uint64_t seed = 1;
    std::optional<Seconds> duration;  ///< by default, until the work is done and the cluster at rest
    ClusterModel cluster;
    std::vector<Workload> workloads;
};

/// Throws InputError.
Scenario parse_scenario(const Field& root);

}  // namespace trimtab::host
