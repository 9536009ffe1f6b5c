#pragma once

#include "planner/cheapest/cover_problem.hpp"

namespace trimtab::planner {

/// Improves a rounded solution: moves each batch to the cheapest type that holds it, then repacks the most wasteful
/// pairs of hosts. `budget` has paid for the batches and is kept in step. `values` are by kind, `markups` by type.
void improve_locally(const CoverProblem& cover, std::vector<Batch>& batches, Budget& budget,
                     std::span<const double> values, std::span<const double> markups);

}  // namespace trimtab::planner
