// Places all the bundles of a gang on a table, or none.
#pragma once

#include "planner/placement/policy_caller.hpp"

namespace trimtab::planner {

/// Some equal bundles of a gang.
struct GangPart {
    std::span<const Need> needs;
    std::vector<std::span<const std::uint8_t>> alternatives;  ///< eligible nodes, in order of preference
    std::int64_t count = 0;
};

/// Some bundles of one part, on one node.
struct GangPlacement {
    std::uint32_t part = 0;
    std::uint32_t row = 0;
    std::int64_t count = 0;
    std::vector<std::uint32_t> gpus;  ///< as `NodeTable::take` lists them
};

/// False only if it is proven that the gang cannot be placed. The table is left as it was.
bool gang_may_fit(NodeTable& table, Strategy strategy, std::span<const GangPart> parts);

/// Takes the gang's resources, or nothing. The policy hears only of a gang that first fit can place, so one that does
/// not fit leaves no trace in it either. `flags` go to the policy. Throws PluginError, having taken nothing.
std::optional<std::vector<GangPlacement>> place_gang(NodeTable& table, Strategy strategy,
                                                     std::span<const GangPart> parts, PolicyCaller& policy,
                                                     std::uint32_t flags);

}  // namespace trimtab::planner
