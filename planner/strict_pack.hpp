#pragma once

#include "planner/namespace.hpp"
#include "trimtab/model.hpp"

namespace trimtab::planner {

/// A request that one node can hold only if it can hold all of the bundles together.
Request as_one_request(const std::vector<Demand>& bundles);

}  // namespace trimtab::planner
