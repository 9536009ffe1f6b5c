// Where a simulation's work comes from.
#pragma once

#include "host/formats/field.hpp"

namespace trimtab::host {

/// No time in a scenario is longer.
inline constexpr Seconds max_scenario_time = 366 * 86'400;

struct Arrival {
    Seconds time = 0;                  ///< since the scenario began
    const Request* request = nullptr;  ///< lives as long as the stream that gave it
    Seconds duration = 0;
};

/// Gives tasks in order of time, and then nothing. They are made as they are needed, so a long run stays small.
using Arrivals = std::function<std::optional<Arrival>()>;

struct Workload {
    std::string name;
    std::string summary;  ///< such as "40 tasks of {CPU: 1}"
    std::int64_t tasks = 0;
    /// Equal seeds give equal tasks, whatever else the scenario holds.
    std::function<Arrivals(std::uint64_t seed)> open;
};

/// One [workloads.NAME] table.
Workload read_workload(const Field& field);

}  // namespace trimtab::host
