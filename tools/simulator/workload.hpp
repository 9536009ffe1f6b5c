// Where a simulation's work comes from.
#pragma once

#include "host/base/field.hpp"
#include "tools/namespace.hpp"
#include "trimtab/cluster_model.hpp"

namespace trimtab::tools {

/// No time in a scenario is longer.
inline constexpr Seconds max_scenario_time = 366 * 86'400;
/// No run has more arrivals.
inline constexpr std::int64_t max_scenario_tasks = 20'000'000;

/// What is asked of the cluster.
struct Work {
    enum class Kind {
        task,   ///< starts afresh if its node is lost
        actor,  ///< lives for its duration, which may be infinite, and carries on elsewhere if its node is lost
        gang,   ///< starts whole, and afresh if any of its nodes is lost
    };

    Kind kind = Kind::task;
    Request request;                     ///< of a task or an actor
    Strategy strategy = Strategy::pack;  ///< of a gang
    std::vector<Demand> bundles;         ///< of a gang: from 1 to `max_gang_bundles` in all, and no count of 0
};

struct Arrival {
    Seconds time = 0;                  ///< since the scenario began
    std::shared_ptr<const Work> work;  ///< equal ones may share it, but need not
    Seconds duration = 0;
    std::int64_t number = 0;  ///< within its workload, from 0; a trace's follow its rows
};

/// Gives work in order of time, and then nothing. It is made as it is needed, so a long run stays small.
using Arrivals = std::function<std::optional<Arrival>()>;

/// How the cluster treats a workload.
struct Treatment {
    bool own_placement = false;  ///< it asks Trimtab where to run, so `[policy]` places it and not Ray
    bool restartable = false;    ///< it may be cut off, and keeps its progress
    Seconds restart_time = 0;    ///< which it loses on starting again
};

struct Workload {
    std::string name;
    std::string summary;                ///< such as "40 tasks of {CPU: 1}"
    std::optional<std::int64_t> tasks;  ///< how many arrivals, if that is known beforehand
    /// Equal seeds give equal work, whatever else the scenario holds.
    std::function<Arrivals(std::uint64_t seed)> open;
    Treatment treatment;
};

/// One [workloads.NAME] table.
Workload read_workload(const Field& field);

}  // namespace trimtab::tools
