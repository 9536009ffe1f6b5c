// How many hosts the simulated cloud has to give, by type and over time.
#pragma once

#include "checked_table.hpp"
#include "trimtab/model.hpp"

namespace trimtab::sim {

struct InUse {
    std::int64_t hosts = 0;
    double vcpus = 0;
};

using UseByType = std::map<std::string, InUse, std::less<>>;

/// Which types a rule is about, and when.
struct Scope {
    std::string path;                ///< of the rule in the settings
    std::vector<std::string> types;  ///< empty for all
    Seconds from = 0;
    Seconds until = 0;

    /// Throws Invalid if it names a type that is not among these.
    void check_names(const std::vector<NodeType>& known) const;
    bool covers(std::string_view type) const { return types.empty() || std::ranges::find(types, type) != types.end(); }
};

std::string item_path(const std::string& list, std::size_t index);
Scope read_scope(const CheckedTable& table, const std::string& path);

/// While it applies, launches stop once its types have `hosts` or `vcpus` between them. Running machines stay.
struct CapacityRule : Scope {
    std::int64_t hosts = unlimited;
    std::optional<double> vcpus;
    Failure failure;
};

/// From the `capacity` and `quotas` settings. Throws Invalid.
std::vector<CapacityRule> read_capacity_rules(const Value& capacity, const Value& quotas);

struct Allowance {
    std::int64_t hosts = unlimited;
    Failure failure;  ///< what a launch of more is told
};

/// What the tightest rule leaves for a type, `elapsed` seconds into the scenario.
Allowance allowance_for(const std::vector<CapacityRule>& rules, const NodeType& type, Seconds elapsed,
                        const UseByType& in_use);

}  // namespace trimtab::sim
