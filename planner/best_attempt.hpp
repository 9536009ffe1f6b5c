#pragma once

#include "planner/attempt.hpp"

namespace trimtab::planner {

/// How many are unmet of each kind of work. Less is better.
std::array<Sum, 4> unmet_by_kind(const Plan& plan);

/// Buys for all the work together. If that leaves some unmet, it tries the other methods and keeps the plan that gives
/// the most shapes a host, then serves the most, and then costs least.
std::unique_ptr<Attempt> best_attempt(const PassContext& context, const PassOptions& options);

}  // namespace trimtab::planner
