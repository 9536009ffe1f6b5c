// A plan for programs and for people.
#pragma once

#include "host/model/decision.hpp"
#include "host/model/request.hpp"
#include "host/model/rules.hpp"
#include "planner/namespace.hpp"

namespace trimtab::planner {

// The overloads here add to the host's.
using host::name_of;
using host::to_value;

/// For `to_json`, without the explanation.
Value plan_value(const Plan& plan, const Rules& rules, const Snapshot& snapshot);
/// With the explanation, if there is one.
std::string plan_table(const Plan& plan, const Rules& rules, const Snapshot& snapshot,
                       const std::vector<StrategyNote>& notes = {});

/// The key that names such work in JSON.
std::string_view name_of(WorkRef::Kind kind);
Value to_value(const Hold& hold);
Value to_value(const Explanation& explanation);
Value to_value(const StrategyNote& note);
/// `advice` is that of the row or gang.
std::string why_held(const std::string& advice);

}  // namespace trimtab::planner
