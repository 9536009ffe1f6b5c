#pragma once

#include "host/base/field.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

/// How the simulated cluster behaves. docs/scenarios.md describes each key.
struct ClusterModel {
    Seconds report_period = 1;
    Seconds report_delay = 0;
    Seconds cold_start = 0;
    double overload_above = 0.5;
    double overload_slowdown = 1;
    bool paced = false;
    Resources head;

    /// The mean time between ticks that a cluster of this size is held to.
    Seconds tick_cost(std::int64_t machines) const {
        return paced ? std::clamp(static_cast<double>(machines - 100) / 30, 0.0, 30.0) : 0;
    }

    /// How many times as long work takes on a node with this share of its CPUs in use.
    double slowdown_at(double share) const {
        if (share <= overload_above) return 1;
        return 1 + (overload_slowdown - 1) * (share - overload_above) / (1 - overload_above);
    }
};

/// Reads its keys of [simulation], and leaves the table to be finished.
ClusterModel read_cluster_model(TableReader& table);

}  // namespace trimtab::tools
