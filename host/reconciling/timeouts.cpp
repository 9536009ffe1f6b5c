// What the reconciler does with a worker that has waited too long in its state.
#include <fmt/format.h>

#include "host/model/fleet_view.hpp"
#include "host/reconciling/draining.hpp"
#include "host/reconciling/reconciler.hpp"

namespace trimtab::host {

using enum WorkerState;

/// A launch's timeouts are the launcher's, those that only a list can end the inventory's, and a termination's the
/// terminator's.
void Reconciler::run_timeouts() {
    const ReconcilerSettings& settings = context_.settings;
    for (Worker* worker : fleet_.in({queued, starting, rejoining, releasing, draining, terminated})) {
        if (!readable(*worker) || (worker->state == starting && worker->waiting)) continue;
        const Seconds waited = context_.now - worker->since;
        if (is_due_for_force(*worker, context_)) {
            const bool replaced = worker->leaves_for(Removal::Reason::replaced);
            fleet_.kill(*worker, Grounds::past_deadline, "");
            context_.notices.tally("Terminating", *worker,
                                   replaced ? "its work can restart elsewhere" : "still busy after force_after_s");
            continue;
        }
        // No node can join a cluster that is down, so each gets some time once it is back.
        const Seconds timeout = *timeout_of(worker->state, settings);
        if (waited >= timeout && context_.now >= std::min(in_charge_since_ + timeout, grace_ends_)) time_out(*worker);
    }
}

void Reconciler::time_out(Worker& worker) {
    const ReconcilerSettings& settings = context_.settings;
    if (worker.state == draining) return time_out_drain(worker);
    if (worker.state == starting || worker.state == rejoining) {
        if (context_.mode == Mode::paused) return;
        // Left as it is, it goes back to work if its node turns up.
        worker.in_doubt = is_lasting(doubt_about(worker, context_.view));
        if (worker.in_doubt) return;
    }
    if (worker.state == starting) {
        fleet_.blame(worker, {FailureKind::boot, fmt::format("did not join within {:g} s", settings.boot_timeout)});
    }
    fleet_.dismiss(worker, Trigger::timeout, "it did not join in time");
    if (worker.member != nullptr && worker.grounds() == Grounds::none) fleet_.fire(worker, Trigger::joined);
}

/// A busy node is left to finish, however long that takes.
void Reconciler::time_out_drain(Worker& worker) {
    const Member* member = worker.member;
    if (member == nullptr) return;
    // Ray gives no idle time for a draining node, but one that it found idle has taken no work since.
    const NodeType* type = context_.type_registry.find(worker.node_type);
    const bool found_idle =
        worker.in_phase(Removal::Phase::emptied) && declared_usage(type, member->total, member->available).empty();
    if (member->state == Member::State::draining && (found_idle || member->idle >= context_.settings.drain_timeout)) {
        Fleet::set_grounds(worker, Grounds::drained_idle);
        fleet_.fire(worker, Trigger::timeout);
    }
}

}  // namespace trimtab::host
