// How many hosts the simulated cloud has to give, by type and over time.
#pragma once

#include "trimtab/model.hpp"

namespace trimtab::sim {

using HostsByType = std::map<std::string, std::int64_t, std::less<>>;

/// While it applies, launches stop once its types have `hosts` between them. Running machines are left alone.
struct CapacityRule {
    std::vector<std::string> types;  ///< empty for all
    Seconds from = 0;
    Seconds until = 0;
    std::int64_t hosts = 0;
    Failure failure;

    bool covers(std::string_view type) const { return types.empty() || std::ranges::find(types, type) != types.end(); }
};

/// From the `capacity` setting. Throws Invalid.
std::vector<CapacityRule> read_capacity_rules(const Value& list);

/// Throws Invalid if a rule names a type that is not among these.
void check_type_names(const std::vector<CapacityRule>& rules, const std::vector<NodeType>& types);

struct Allowance {
    std::int64_t hosts = unlimited;
    Failure beyond;  ///< what a launch of more is told
};

/// What the tightest rule leaves for a type, `elapsed` seconds into the scenario.
Allowance allowance_for(const std::vector<CapacityRule>& rules, std::string_view type, Seconds elapsed,
                        const HostsByType& in_use);

}  // namespace trimtab::sim
