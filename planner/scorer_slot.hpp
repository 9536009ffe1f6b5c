#pragma once

#include "host/loading/instance.hpp"
#include "planner/namespace.hpp"
#include "trimtab/abi/scorer.h"

namespace trimtab::planner {

class LastVerdicts;

/// A selected scorer.
struct ScorerSlot {
    ScorerSlot(const PluginSpec& spec, const Services& services) : name(spec.instance_name), settings(spec.settings) {
        if (spec.component == nullptr) return;
        name = instance.emplace(spec, services).name();
        table = instance->table<trimtab_scorer>(TRIMTAB_SCORER_TABLE);
    }

    std::string name;
    std::optional<Instance> instance;  ///< nothing while it is set aside
    trimtab_scorer table{};
    Value settings;
    std::shared_ptr<LastVerdicts> last;  ///< null if they are not kept
};

}  // namespace trimtab::planner
