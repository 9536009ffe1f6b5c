// A plan for programs and for people. Both show its explanation if it has one.
#pragma once

#include "host/model/plan.hpp"
#include "host/model/rules.hpp"

namespace trimtab::host {

/// For `to_json`.
Value plan_value(const Plan& plan, const Rules& rules, const Snapshot& snapshot);
std::string plan_table(const Plan& plan, const Rules& rules, const Snapshot& snapshot);

}  // namespace trimtab::host
