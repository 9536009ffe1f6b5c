#include "plugins/ray/mover.hpp"

#include "plugins/ray/reading.hpp"

namespace trimtab::ray {
namespace {

/// Ray gives an actor 5 s to end. Until then one that an earlier Trimtab has killed looks alive.
constexpr Seconds time_to_end = 6;
constexpr Seconds kill_retry_interval = 30;
/// Serve checks each replica every 10 s by default. If no successor comes, the deployment has been scaled down.
constexpr Seconds successor_expected_for = 20;
constexpr Seconds successor_awaited_for = 120;
/// Ray calls a replica alive before the user's constructor runs, which may load a model for minutes. Serve makes three
/// calls to start it, and any more only once it serves.
constexpr std::int64_t calls_to_start_a_replica = 3;

}  // namespace

void Mover::order(const Drain& drain) {
    moves_[drain.node_id].drain = drain;
    raylets_.follow_closely(drain.node_id);
}

bool Mover::is_serving(const Actor& replica) {
    if (!replica.alive) return false;
    if (const NodeProcesses* processes = raylets_.processes(replica.node_id)) {
        const auto process = processes->find(replica.worker_id);
        if (process != processes->end() && process->second.finished_calls > calls_to_start_a_replica) return true;
    }
    raylets_.follow_closely(replica.node_id);
    return false;
}

const Actor* Mover::successor_in(const Move::Restart& restart) const {
    for (const Actor* replica : actors_.replicas_of(restart.actor.class_name)) {
        if (!restart.replicas.contains(replica->id)) return replica;
    }
    return nullptr;
}

bool Mover::is_over(const Move::Restart& restart) {
    const Seconds age = host_.now() - restart.began;
    const Actor* actor = actors_.find(restart.actor.id);
    if (actor != nullptr && actor->worker_id == restart.actor.worker_id) return age >= kill_retry_interval;
    if (restart.actor.role != Actor::Role::replica) return actor == nullptr || actor->alive;
    const Actor* successor = successor_in(restart);
    return successor != nullptr ? is_serving(*successor) : age >= successor_awaited_for;
}

bool Mover::can_spare(const Actor& replica) {
    const auto takes_another = [&](const Moves::value_type& move) {
        return move.second.restart && move.second.restart->actor.class_name == replica.class_name;
    };
    const auto serves = [&](const Actor* other) { return other != &replica && is_serving(*other); };
    return host_.now() >= began_ + time_to_end && std::ranges::none_of(moves_, takes_another) &&
           std::ranges::any_of(actors_.replicas_of(replica.class_name), serves);
}

const Actor* Mover::next_actor(const Member& node, const std::vector<Member>& members, bool dataset_runs) {
    const ActorList::Actors actors = actors_.on(node.id);
    const auto is_of_ray = [](const Actor* actor) {
        return actor->role == Actor::Role::helper || actor->role == Actor::Role::proxy;
    };
    // A helper cannot start again on another node. So it goes only when nothing else keeps the node, or needs it.
    const bool helpers_may_go = !dataset_runs && std::ranges::all_of(actors, is_of_ray);
    for (const Actor* actor : actors) {
        if (!work_.is_restartable(*actor, node, members, moves_)) continue;
        if (actor->role == Actor::Role::helper && !helpers_may_go) continue;
        if (actor->role != Actor::Role::replica || can_spare(*actor)) return actor;
    }
    return nullptr;
}

void Mover::begin_restart(const Actor& actor, Move& move, Deadline deadline) {
    // A call that fails may have landed, so the actor counts as ending either way.
    Move::Restart& restart = move.restart.emplace(Move::Restart{actor, host_.now()});
    for (const Actor* replica : actors_.replicas_of(actor.class_name)) restart.replicas.insert(replica->id);
    const std::string what = "actor " + actor.id + " (" + actor.class_name + ") off node " + actor.node_id;
    if (gcs_.kill_actor(actor.id, deadline)) {
        host_.log(Level::info, "moving " + what);
    } else {
        host_.log(Level::warning, "the GCS did not agree to move " + what);
    }
}

bool Mover::list_anew(Pass& pass) {
    return pass.listed ? *pass.listed : pass.listed.emplace(actors_.refresh(pass.deadline));
}

bool Mover::advance(const Member& node, Move& move, Pass& pass) {
    const bool draining = node.state == Member::State::draining;
    const auto send_drain = [&] { pass.step.drains.push_back(*std::exchange(move.drain, std::nullopt)); };
    const auto next = [&] { return next_actor(node, pass.members, pass.dataset_runs); };
    if (draining && move.drain) send_drain();
    if (move.restart || (draining ? next() == nullptr : !move.drain)) return true;

    raylets_.follow_closely(node.id);
    if (raylets_.fresh_processes(node.id) == nullptr || !list_anew(pass)) return true;
    std::vector<RunningWork> at_risk = work_.unprotected(node);
    if (node.holds_bundle) at_risk.push_back({.name = "a bundle"});
    if (!at_risk.empty()) {
        if (!draining) pass.step.refusals.push_back({node.id, false, "it holds " + at_risk.front().name});
        return draining;
    }
    if (!draining) {
        send_drain();
    } else if (const Actor* actor = next()) {
        begin_restart(*actor, move, pass.deadline);
    }
    return true;
}

Mover::Step Mover::step(const std::vector<Member>& members, bool dataset_runs, Deadline deadline) {
    Pass pass{members, dataset_runs, deadline};
    for (auto entry = moves_.begin(); entry != moves_.end();) {
        auto& [id, move] = *entry;
        if (move.restart && list_anew(pass) && is_over(*move.restart)) move.restart.reset();
        const Member* node = member_with(id, members);
        // A restart outlasts its node, since the deployment's next replica has to wait for it.
        const bool gone = node == nullptr || node->state == Member::State::dead;
        const bool goes_on = gone ? move.restart.has_value() : advance(*node, move, pass);
        entry = goes_on ? std::next(entry) : moves_.erase(entry);
    }
    return std::move(pass.step);
}

void Mover::add_demand(Observation& observation) const {
    for (const auto& [id, move] : moves_) {
        if (!move.restart || move.restart->actor.role != Actor::Role::replica) continue;
        const Move::Restart& restart = *move.restart;
        if (host_.now() >= restart.began + successor_expected_for || successor_in(restart) != nullptr) continue;
        // Any other node may already hold the successor, unknown to the list. This would then buy a node.
        const Request& request = restart.actor.request;
        const auto awaits_it = [&](const Member& node) { return node.idle > 0 && has_room(node, request); };
        if (request.resources.empty() || std::ranges::none_of(observation.members, awaits_it)) continue;
        observation.demand.push_back({request});
        observation.tasks.push_back(0);
    }
}

}  // namespace trimtab::ray
