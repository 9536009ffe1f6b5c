#include "plugins/ray/actors.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <array>

#include "plugins/ray/reading.hpp"

namespace trimtab::ray {
namespace {

/// Longer than the throttle's longest pause.
constexpr Seconds actor_list_lifetime = 15;

void add_term(const wire::Pair& condition, wire::Selector& selector) {
    wire::Term& term = *selector.add_terms();
    term.set_key(condition.key());
    absl::string_view values = condition.value();
    term.set_test(absl::ConsumePrefix(&values, "!") ? wire::Term::NOT_IN : wire::Term::IN);
    if (absl::ConsumePrefix(&values, "in(")) absl::ConsumeSuffix(&values, ")");
    for (const absl::string_view value : absl::StrSplit(values, ','))
        term.add_values(std::string(absl::StripAsciiWhitespace(value)));
}

Actor::Role role_of(const wire::Actor& actor) {
    constexpr std::array helpers{"_StatsActor", "_MemActor", "ActorLocationTracker", "AutoscalingRequester",
                                 "_AutoscalingCoordinatorActor"};
    const std::string& name = actor.class_name();
    if (!actor.detached()) return Actor::Role::user;
    if (name.starts_with("ServeReplica:")) return Actor::Role::replica;
    if (!actor.resources().empty()) return Actor::Role::user;
    if (name == "ProxyActor") return Actor::Role::proxy;
    return std::ranges::count(helpers, name) > 0 ? Actor::Role::helper : Actor::Role::user;
}

Actor read_actor(const wire::Actor& row) {
    Actor actor{
        .id = absl::BytesToHexString(row.id()),
        .job = absl::BytesToHexString(row.job_id()),
        .class_name = row.class_name(),
        .role = role_of(row),
        .alive = row.phase() == wire::Actor::ALIVE,
        .has_restarts_left = row.max_restarts() < 0 || row.restarts() - row.free_restarts() < row.max_restarts(),
        .since = row.changed_at_ms() / 1000};
    // Ray's id for nothing has every bit set.
    if (actor.alive || row.place().worker_id().find_first_not_of('\xff') != std::string::npos) {
        actor.node_id = absl::BytesToHexString(row.place().node_id());
        actor.worker_id = absl::BytesToHexString(row.place().worker_id());
    }
    if (!row.detached()) {
        actor.owner_node_id = absl::BytesToHexString(row.owner().node_id());
        actor.owner_worker_id = absl::BytesToHexString(row.owner().worker_id());
    }

    wire::Request asked;
    *asked.mutable_resources() = row.resources();
    wire::Selector& selector = *asked.add_selectors();
    for (const wire::Pair& condition : row.selector()) add_term(condition, selector);
    actor.request = request_of(asked).value_or(Request());
    const auto of_bundle = [](const auto& resource) { return is_bundle_resource(resource.first); };
    actor.in_gang = std::erase_if(actor.request.resources, of_bundle) > 0;
    return actor;
}

ActorList::Actors entry_of(const std::map<std::string, ActorList::Actors>& index, const std::string& key) {
    const auto found = index.find(key);
    return found == index.end() ? ActorList::Actors() : found->second;
}

}  // namespace

bool ActorList::list(std::initializer_list<wire::Actor::Phase> phases, Deadline deadline) {
    std::map<std::string, Actor> listed;
    for (const wire::Actor::Phase phase : phases) {
        const auto rows = gcs_.actors(phase, deadline);
        if (!rows) return false;
        for (const wire::Actor& row : *rows) listed[absl::BytesToHexString(row.id())] = read_actor(row);
    }
    const bool whole = std::ranges::count(phases, wire::Actor::ALIVE) > 0;
    if (!whole && listed.empty() && waiting_.empty()) return true;
    if (whole) alive_.clear();
    waiting_.clear();
    for (auto& [id, actor] : listed) {
        alive_.erase(id);
        (actor.alive ? alive_ : waiting_).emplace(id, std::move(actor));
    }
    build_index();
    return true;
}

void ActorList::build_index() {
    index_ = {};
    for (const auto* actors : {&alive_, &waiting_}) {
        for (const auto& [id, actor] : *actors) {
            if (!actor.node_id.empty()) index_.by_node[actor.node_id].push_back(&actor);
            if (actor.role == Actor::Role::replica) index_.by_deployment[actor.class_name].push_back(&actor);
            index_.has_serve_controller |= actor.alive && actor.class_name == "ServeController";
            if (actor.owner_worker_id.empty()) continue;
            index_.owner_nodes.insert(actor.owner_node_id);
            index_.owner_workers.insert(actor.owner_worker_id);
        }
    }
}

bool ActorList::refresh(Deadline deadline) {
    // In this order, an actor that comes alive between two calls is not missed.
    if (!list({wire::Actor::CREATING, wire::Actor::RESTARTING, wire::Actor::ALIVE}, deadline)) return false;
    listed_at_ = host_.now();
    return true;
}

bool ActorList::refresh_waiting(Deadline deadline) {
    return list({wire::Actor::CREATING, wire::Actor::RESTARTING}, deadline);
}

void ActorList::refresh_when_due(Deadline deadline) {
    throttle_.when_due(host_, [&] { refresh(deadline); });
}

void ActorList::forget() {
    index_ = {};
    alive_.clear();
    waiting_.clear();
    listed_at_.reset();
}

bool ActorList::is_current() const {
    return listed_at_ && host_.now() < *listed_at_ + actor_list_lifetime;
}

const Actor* ActorList::find(const std::string& id) const {
    for (const auto* actors : {&alive_, &waiting_}) {
        if (const auto found = actors->find(id); found != actors->end()) return &found->second;
    }
    return nullptr;
}

ActorList::Actors ActorList::on(const std::string& node_id) const {
    return entry_of(index_.by_node, node_id);
}

ActorList::Actors ActorList::replicas_of(const std::string& class_name) const {
    return entry_of(index_.by_deployment, class_name);
}

}  // namespace trimtab::ray
