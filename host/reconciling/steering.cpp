// How the reconciler carries out what an operator tells it.
#include "host/reconciling/reconciler.hpp"

namespace trimtab::host {
namespace {

/// A removal that is under way keeps its reason, unless the node may still refuse it, a pause would hold it up or
/// `force_after_s` would cut it short.
void drain_unless_leaving(Fleet& fleet, Worker& worker, Removal::Reason reason) {
    using enum Removal::Reason;
    const bool may_be_forced =
        worker.state == WorkerState::draining &&
        (worker.leaves_for(max_workers) || worker.leaves_for(unneeded) || worker.leaves_for(idle));
    if (!worker.unwanted() || worker.state == WorkerState::releasing || worker.leaves_for(other) || may_be_forced)
        fleet.remove(worker, Trigger::remove, reason);
}

}  // namespace

std::string_view why_no_launch(Mode mode) {
    if (mode == Mode::scaling) return {};
    return mode == Mode::paused ? "scaling is paused until `trimtab resume`"
                                : "the cluster is down until `trimtab resume`";
}

void Reconciler::set_mode(Mode mode) {
    if (mode == context_.mode) return;
    context_.unsaved.mode = context_.mode = mode;
    for (auto& [id, worker] : fleet_.all()) {
        if (worker.grounds() == Grounds::forced_down) Fleet::set_grounds(worker, Grounds::none);
    }
    announce_mode();
    decider_.invalidate();
}

void Reconciler::announce_mode() {
    constexpr std::array messages{
        "Scaling has resumed.", "Scaling is paused: nothing is launched or removed until `trimtab resume`.",
        "The cluster is down: workers leave as their work ends, and none is launched until `trimtab resume`.",
        "The cluster is down by force: every worker is terminated, and none is launched until `trimtab resume`."};
    context_.notices.say(context_.mode == Mode::scaling ? Level::info : Level::warning,
                         messages.at(static_cast<std::size_t>(context_.mode)));
}

void Reconciler::steer(WorkerId id, WorkerAction action) {
    Worker* worker = fleet_.find(id);
    if (worker == nullptr) return;
    for (Worker* host : fleet_.slice_of(*worker)) {
        fleet_.set_protected(*host, action == WorkerAction::protect);
        if (action == WorkerAction::drain) drain_unless_leaving(fleet_, *host, Removal::Reason::requested);
    }
    decider_.invalidate();
}

/// At every step, since a list or an open launch may bring more machines.
void Reconciler::follow_mode() {
    if (context_.mode == Mode::scaling) return;
    abandon_launches();
    if (!is_down(context_.mode)) return;
    for (auto& [id, worker] : fleet_.all()) {
        fleet_.set_protected(worker, false);
        if (context_.mode == Mode::forced_down) {
            fleet_.kill(worker, Grounds::forced_down, "down --force");
        } else {
            drain_unless_leaving(fleet_, worker, Removal::Reason::down);
        }
    }
}

bool Reconciler::has_no_worker() const {
    return fleet_.all().empty() &&
           std::ranges::all_of(providers_, [](const auto& named) { return named.second.usable(); });
}

}  // namespace trimtab::host
