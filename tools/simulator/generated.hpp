// Workloads that are drawn from a seed. Each reader leaves the table to be finished.
#pragma once

#include "tools/simulator/workload.hpp"

namespace trimtab::tools {

Workload read_tasks(TableReader& table);
Workload read_actors(TableReader& table);
Workload read_gangs(TableReader& table);

}  // namespace trimtab::tools
