#pragma once

#include <cmath>

#include "host/model/decision.hpp"
#include "host/reconciling/node_type_registry.hpp"
#include "host/reconciling/notices.hpp"
#include "host/reconciling/status.hpp"
#include "host/reconciling/termination_rule.hpp"
#include "host/reconciling/worker_event.hpp"
#include "trimtab/strategy_model.hpp"

namespace trimtab::host {

/// What every part of the reconciler shares.
struct ReconcilerContext {
    ReconcilerContext(const ReconcilerSettings& initial, const StoredState& stored, std::uint64_t first_call)
        : mode(stored.mode), settings(initial), type_registry(stored, unsaved), next_call(first_call) {}
    ReconcilerContext(const ReconcilerContext&) = delete;
    ReconcilerContext& operator=(const ReconcilerContext&) = delete;

    /// Asks for a tick by then, even if nothing changes. A time that has passed is ignored.
    void wake_by(Seconds time) {
        if (time > now) deadline = std::min(deadline, time);
    }
    /// The same, for a round.
    void plan_by(Seconds time) { next_round = std::min(next_round, time); }

    /// For the strategies' next round. Past a limit, the earlier changes are lost.
    void changed(FleetChange change) {
        constexpr std::size_t most_changes = 50'000;
        if (changes.size() == most_changes) changes = {{.kind = FleetChange::Kind::lost, .time = now}};
        changes.emplace_back(std::move(change)).time = now;
    }

    Seconds now = 0;
    Seconds deadline = HUGE_VAL;    ///< as asked for in this tick
    Seconds next_round = HUGE_VAL;  ///< as asked for since the last round
    std::vector<FleetChange> changes;
    std::vector<ScalingDecision> decisions;  ///< of this tick
    std::vector<WorkerEvent> worker_events;
    Mode mode;
    ReconcilerSettings settings;
    ClusterView view;
    StateChanges unsaved;
    NodeTypeRegistry type_registry;
    Notices notices;
    Counters counters;
    /// Provider calls are numbered in order, which tells whether a list was asked for before or after an event.
    std::uint64_t next_call;
};

}  // namespace trimtab::host
