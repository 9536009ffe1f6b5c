// A plan for programs and for people.
#pragma once

#include "host/model/plan.hpp"
#include "host/model/rules.hpp"
#include "planner/namespace.hpp"

namespace trimtab::planner {

/// For `to_json`, without the explanation.
Value plan_value(const Plan& plan, const Rules& rules, const Snapshot& snapshot);
/// With the explanation, if there is one.
std::string plan_table(const Plan& plan, const Rules& rules, const Snapshot& snapshot);

/// The key that names such work in JSON.
std::string_view name_of(WorkRef::Kind kind);
Value to_value(const Hold& hold);
Value to_value(const Explanation& explanation);

}  // namespace trimtab::planner
