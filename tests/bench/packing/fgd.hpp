#pragma once

#include "tests/bench/packing/scheduler.hpp"

namespace trimtab::packing {

/// Fragmentation gradient descent (Weng et al., USENIX ATC 2023), as a baseline. It is told the pod list in advance.
MakeScheduler fgd_scheduler(const std::vector<Pod>& list);

}  // namespace trimtab::packing
