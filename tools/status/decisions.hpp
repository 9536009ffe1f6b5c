#pragma once

#include "host/model/decision.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

/// As the status and the history have it.
Value decision_value(const ScalingDecision& decision, Seconds now);

}  // namespace trimtab::tools
