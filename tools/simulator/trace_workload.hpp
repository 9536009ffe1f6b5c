// Workloads that replay a file.
#pragma once

#include "tools/simulator/workload.hpp"

namespace trimtab::tools {

/// A CSV file.
Workload read_trace_workload(TableReader& table);
/// What `trimtab run --record` wrote.
Workload read_recording_workload(TableReader& table);

}  // namespace trimtab::tools
