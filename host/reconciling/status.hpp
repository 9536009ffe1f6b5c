#pragma once

#include "host/model/decision.hpp"
#include "host/reconciling/histogram.hpp"
#include "host/reconciling/lifecycle.hpp"
#include "host/reconciling/steering.hpp"

namespace trimtab::host {

/// A failure is forgotten at this age.
inline constexpr Seconds failure_memory = 4 * 3600;

/// Since the loop was made.
struct Counters {
    std::int64_t ticks = 0;
    std::int64_t checks = 0;  ///< that took the place of a tick
    std::int64_t plans = 0;
    std::int64_t launch_calls = 0;     ///< repeats included
    std::int64_t failed_launches = 0;  ///< calls that ended in a failure other than throttling
    std::int64_t hosts_launched = 0;
    std::int64_t hosts_adopted = 0;
    std::int64_t hosts_terminated = 0;
    std::int64_t drains = 0;
    std::int64_t bad_records = 0;
    std::int64_t plugin_errors = 0;
    /// By type: the seconds from asking for a host to its joining.
    std::map<std::string, Histogram> launch_latency;
};

struct Status {
    /// The cluster has answered and had no other autoscaler, so the loop has taken charge.
    bool begun = false;
    bool reachable = false;
    std::string cluster_id;
    std::string session_name;
    /// Hosts by type and state. The head and nodes that no provider owns are not among them.
    std::map<std::string, std::map<WorkerState, std::int64_t>> workers;
    double cost_per_hour = 0;  ///< of the priced hosts that have a machine, each at the price that it was bought for
    std::map<std::string, double> cost_by_type;
    std::vector<Failure> failures;
    /// By type: how much longer the reconciler holds off after its failure, whatever the scorers say.
    std::map<std::string, Seconds> pauses;
    std::string alarm;  ///< the standing problems, a line each
    Counters counters;
    std::vector<StrategyNote> notes;
    Mode mode = Mode::scaling;
};

}  // namespace trimtab::host
