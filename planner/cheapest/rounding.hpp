#pragma once

#include "planner/cheapest/relaxation.hpp"

namespace trimtab::planner {

/// Whole hosts near the solved relaxation of the whole problem. A remainder too small to matter is left out.
std::vector<Batch> round_to_hosts(const CoverProblem& cover, Packer& packer, const MasterProblem& solved,
                                  const Budget& budget);

}  // namespace trimtab::planner
