// When the simulated cloud takes machines back.
#pragma once

#include "capacity.hpp"

namespace trimtab::sim {

/// Gives notice either to `hosts` of its types at the time `at`, or to each at random while it applies.
struct PreemptionRule : Scope {
    Seconds notice = 0;
    double per_hour = 0;
    std::optional<Seconds> at;
    std::int64_t hosts = unlimited;

    /// For a machine launched `elapsed` seconds into the scenario. `uniform` is from 0 to 1.
    std::optional<Seconds> draw(Seconds elapsed, double uniform) const;
};

/// From the `preemptions` setting. Throws Invalid.
std::vector<PreemptionRule> read_preemption_rules(const Value& list);

}  // namespace trimtab::sim
