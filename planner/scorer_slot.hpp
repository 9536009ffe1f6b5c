#pragma once

#include "host/loading/instance.hpp"
#include "planner/namespace.hpp"

namespace trimtab::planner {

class LastVerdicts;

/// A selected scorer.
struct ScorerSlot {
    std::string name;
    std::optional<Instance> instance;  ///< nothing while it is set aside
    Value settings;
    std::shared_ptr<LastVerdicts> last;  ///< null if they are not kept
};

}  // namespace trimtab::planner
