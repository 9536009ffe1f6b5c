#include "plugins/ray/load_age.hpp"

#include <absl/strings/numbers.h>

#include "plugins/ray/access.hpp"
#include "plugins/ray/json.hpp"
#include "plugins/ray/reading.hpp"

namespace trimtab::ray {

Seconds load_period(const std::string& system_config) {
    constexpr double default_ms = 1000;
    double sum_ms = 0;
    for (const char* variable : load_variables) {
        // The GCS does not reveal its environment, so ours stands in for it.
        std::uint32_t own_ms = 0;
        const double otherwise = absl::SimpleAtoi(environment(variable), &own_ms) ? own_ms : default_ms;
        const std::string name = std::string(variable).substr(std::string_view("RAY_").size());
        sum_ms += json_number(system_config, name).value_or(otherwise);
    }
    return sum_ms / 1000;
}

bool may_have_stale_demand(const Observation& observation) {
    Resources most_free;
    for (const Demand& row : observation.demand) {
        for (const auto& [name, amount] : row.request.resources) most_free[name] = 0;
    }
    for (const Member& node : observation.members) {
        if (node.state != Member::State::running) continue;
        for (const auto& [name, amount] : node.available) {
            const auto most = most_free.find(name);
            if (most != most_free.end()) most->second = std::max(most->second, amount);
        }
    }
    const auto may_be_free = [&](const auto& need) { return need.second <= most_free[need.first]; };

    // A false positive only lengthens a wait slightly, so the search gives up before it would hold up the tick.
    std::int64_t checks_left = 50'000;
    return std::ranges::any_of(observation.demand, [&](const Demand& row) {
        return std::ranges::all_of(row.request.resources, may_be_free) &&
               std::ranges::any_of(observation.members, [&](const Member& node) {
                   return --checks_left < 0 || has_room(node, row.request);
               });
    });
}

}  // namespace trimtab::ray
