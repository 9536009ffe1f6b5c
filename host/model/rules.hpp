#pragma once

#include "host/model/snapshot.hpp"

namespace trimtab::host {

/// Hard caps on workers, those not yet joined and those draining included. They stop launches and remove nothing.
struct Limits {
    std::map<std::string, Sum, std::less<>> resources;
    std::optional<double> cost_per_hour;
    std::int64_t launches_per_minute = unlimited;
    std::int64_t removals_per_minute = unlimited;
};

/// The part of the configuration that the planner follows.
struct Rules {
    std::vector<NodeType> node_types;
    std::int64_t max_workers = unlimited;
    Seconds idle_timeout = 300;
    Seconds stuck_after = 30;
    Limits limits;
    /// Bundles kept free on top of what is in use and waiting.
    std::vector<Demand> headroom;

    const NodeType* find_type(std::string_view name) const {
        const auto found = std::ranges::find(node_types, name, &NodeType::name);
        return found == node_types.end() ? nullptr : &*found;
    }

    Seconds idle_timeout_of(std::string_view type_name) const {
        const NodeType* type = find_type(type_name);
        return type == nullptr ? idle_timeout : type->idle_timeout.value_or(idle_timeout);
    }
};

}  // namespace trimtab::host
