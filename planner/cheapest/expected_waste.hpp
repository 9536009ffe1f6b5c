#pragma once

#include "planner/cheapest/cover_problem.hpp"

namespace trimtab::planner {

/// The cluster, not the planner, places the work: a new host takes whatever waits and fits, in no helpful order. This
/// gives, by type, the share of a host's price that such a filling wastes, with each kind worth its entry in `values`.
std::vector<double> expected_waste(const CoverProblem& cover, std::span<const double> values);

}  // namespace trimtab::planner
