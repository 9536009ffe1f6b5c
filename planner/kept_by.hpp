#pragma once

#include "host/model/plan.hpp"
#include "host/model/rules.hpp"
#include "planner/namespace.hpp"

namespace trimtab::planner {

/// Why a node of the snapshot stays, in words for an operator; or why it goes, if the plan removes it.
std::string kept_by(const Rules& rules, const Snapshot& snapshot, const Plan& plan, std::uint32_t node);

/// "3 x {CPU: 1} and a minimum of 2 x {GPU: 1}"
std::string describe_holds(const Snapshot& snapshot, const std::map<WorkRef, std::int64_t>& holds);

}  // namespace trimtab::planner
