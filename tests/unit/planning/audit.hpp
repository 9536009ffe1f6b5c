// An account of a plan that shares no code with the planner.
#pragma once

#include "host/model/plan.hpp"
#include "host/model/rules.hpp"

namespace trimtab::test {

/// What is wrong with the plan: work that does not fit or is not accounted for, a broken limit, a split slice.
std::vector<std::string> audit(const host::Rules& rules, const host::Snapshot& snapshot, const host::Plan& plan);

}  // namespace trimtab::test
