#pragma once

#include <iomanip>
#include <set>
#include <sstream>

#include "../common/fleet_reading.hpp"
#include "trimtab/strategy_model.hpp"

namespace trimtab::strategies {

/// The node types that tasks have asked for by label. A node's usage does not show its tasks' selectors, so on such a
/// type there is no telling whether they could run anywhere else.
class SelectedTypes {
public:
    void follow(const Round& round, Advice& advice) {
        std::istringstream saved(round.saved);
        for (std::string name; saved >> std::quoted(name);) names_.insert(name);
        const std::size_t before = names_.size();
        for (const WaitingWork& work : round.waiting) {
            if (!work.gang && !work.requests->front().request.selectors.empty())
                add(work.requests->front().request, round.fleet);
        }
        if (names_.size() == before) return;
        std::ostringstream lines;
        for (const std::string& name : names_) lines << std::quoted(name) << '\n';
        advice.save = lines.str().substr(0, TRIMTAB_MAX_SAVED_BYTES);
    }

    bool may_pin(const FleetNode& node, const FleetView& fleet) const {
        const auto is_task = [](const RunningWork& work) {
            return work.inferred || work.kind == RunningWork::Kind::task;
        };
        return names_.contains(fleet.types[*node.type].node_type.name) && std::ranges::any_of(node.work, is_task);
    }

private:
    void add(const Request& request, const FleetView& fleet) {
        const auto allowed = [&](const FleetType& type) { return allows(request, type.node_type.labels); };
        if (std::ranges::all_of(fleet.types, allowed)) return;
        for (const FleetType& type : fleet.types) {
            if (allowed(type)) names_.insert(type.node_type.name);
        }
    }

    std::set<std::string> names_;
};

}  // namespace trimtab::strategies
