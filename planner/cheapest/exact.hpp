#pragma once

#include "planner/cheapest/cover_problem.hpp"

namespace trimtab::planner {

/// Rounding is at its worst on a few hosts, where it may even leave out work that the limits have room for. This tries
/// the mixes of a small problem one by one, for a bounded number of steps, and replaces `batches` if one holds all the
/// work and they do not, or holds it for less. `values` are by kind and only guide the search.
void improve_exactly(const CoverProblem& cover, const Budget& budget, std::span<const double> values,
                     std::vector<Batch>& batches);

}  // namespace trimtab::planner
