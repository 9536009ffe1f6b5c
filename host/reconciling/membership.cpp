#include "host/reconciling/membership.hpp"

#include <fmt/format.h>

namespace trimtab::host {

using enum WorkerState;

namespace {

std::vector<const Worker*> hosts_numbered_after(const std::string& slice, Fleet& fleet) {
    std::vector<const Worker*> hosts;
    while (const Worker* host = fleet.with_machine(fmt::format("{}/{}", slice, hosts.size()))) hosts.push_back(host);
    return hosts;
}

/// Each node keeps the host that it had, and a new one takes a host that has no live node.
void share_out(const std::vector<Member*>& nodes, const std::vector<const Worker*>& hosts) {
    std::unordered_map<std::string_view, const Worker*> by_node;
    for (const Worker* host : hosts) by_node[host->node_id] = host;
    std::unordered_set<const Worker*> taken;
    std::vector<Member*> newcomers;
    for (Member* node : nodes) {
        const bool alive = node->state != Member::State::dead;
        if (const auto known = by_node.find(node->id); known != by_node.end()) {
            node->machine_id = known->second->machine_id;
            if (alive) taken.insert(known->second);
        } else if (alive) {
            newcomers.push_back(node);
        }
    }
    auto next = hosts.begin();
    for (Member* node : newcomers) {
        next = std::find_if(next, hosts.end(), [&](const Worker* host) { return !taken.contains(host); });
        node->machine_id = (next == hosts.end() ? hosts.front() : *next++)->machine_id;
    }
}

/// Under another autoscaler, all hosts of a slice may give the slice's id. Which is which does not matter, since they
/// come and go together.
void identify_by_slice(std::vector<Member>& members, Fleet& fleet) {
    std::unordered_map<std::string, std::vector<Member*>> by_slice;
    for (Member& member : members) {
        if (member.head || member.machine_id.empty() || fleet.with_machine(member.machine_id) != nullptr) continue;
        if (fleet.with_machine(member.machine_id + "/0") != nullptr) by_slice[member.machine_id].push_back(&member);
    }
    for (const auto& [slice, nodes] : by_slice) share_out(nodes, hosts_numbered_after(slice, fleet));
}

void count_join(const Worker& worker, Ledger& ledger) {
    static constexpr auto bounds =
        std::to_array<Seconds>({1, 2, 5, 10, 20, 30, 60, 90, 120, 180, 300, 600, 1200, 1800});
    ledger.counters.launch_latency.try_emplace(worker.node_type, bounds).first->second.add(ledger.now - worker.created);
}

}  // namespace

void Membership::match(Observation& observation) {
    take_replies(observation.drain_replies);
    identify_by_address(observation.members);
    identify_by_slice(observation.members, fleet_);
    for (Member& member : observation.members) {
        if (member.head) fleet_.disown(member.machine_id);
        Worker* worker = fleet_.with_machine(member.machine_id);
        if (member.state == Member::State::dead) {
            if (worker != nullptr) worker->shown_dead = true;
        } else if (worker == nullptr || worker->state == gone) {
            strangers_.push_back(&member);
        } else if (worker->member == nullptr || member.idle < worker->member->idle) {
            // A machine with two live nodes counts once, and is as busy as the busier.
            worker->member = &member;
        }
    }
    for (auto& [id, worker] : fleet_.all()) follow(worker);
    presume_owners();
}

void Membership::take_replies(const std::vector<DrainReply>& replies) {
    if (replies.empty()) return;
    std::unordered_map<std::string_view, Worker*> by_node;
    for (Worker* worker : fleet_.in({running, releasing, draining})) by_node[worker->node_id] = worker;
    for (const DrainReply& reply : replies) {
        const auto found = by_node.find(reply.node_id);
        if (reply.node_id.empty() || found == by_node.end()) continue;
        Worker& worker = *found->second;
        if (reply.accepted) {
            worker.found_idle = worker.asked_to_drain == Drain::Reason::if_idle;
            if (fleet_.fire(worker, Trigger::drains))
                worker.next_attempt = ledger_.now + ledger_.settings.drain_timeout;
        } else if (fleet_.fire(worker, Trigger::refused)) {
            ledger_.notices.say(Level::info, fmt::format("Keeping node {}: {}", reply.node_id, reply.message));
        }
    }
}

void Membership::identify_by_address(std::vector<Member>& members) {
    const auto nameless = [](const Member& member) {
        return member.state != Member::State::dead && !member.head && member.machine_id.empty() &&
               !member.address.empty();
    };
    if (std::ranges::none_of(members, nameless)) return;
    std::unordered_multiset<std::string_view> live;
    for (const Member& member : members) {
        if (member.state != Member::State::dead) live.insert(member.address);
    }
    std::unordered_multimap<std::string_view, const Worker*> by_address;
    for (const auto& [id, worker] : fleet_.all()) by_address.emplace(worker.address, &worker);
    for (Member& member : members) {
        if (!nameless(member) || live.count(member.address) != 1 || by_address.count(member.address) != 1) continue;
        const Worker& worker = *by_address.find(member.address)->second;
        if (worker.launch_key.empty()) member.machine_id = worker.machine_id;
    }
}

void Membership::follow(Worker& worker) {
    worker.had_live_node = worker.member != nullptr;
    if (worker.member == nullptr) {
        if (worker.shown_dead && worker.state == starting && !worker.launch_key.empty()) {
            fleet_.blame(worker, {FailureKind::boot, "its node died as soon as it had joined"});
        }
        if (worker.shown_dead) return fleet_.dismiss(worker, Trigger::died, "its node died");
        if (!worker.unseen_since) worker.unseen_since = ledger_.now;
        // A draining node may be out of sight and still at work.
        if (worker.state != draining || ledger_.now - *worker.unseen_since >= ledger_.settings.rejoin_grace) {
            fleet_.fire(worker, Trigger::forgotten);
        }
        return;
    }
    worker.unseen_since.reset();
    if (worker.node_id != worker.member->id) {
        worker.node_id = worker.member->id;
        // What was decided about an earlier node says nothing of the work that this one takes.
        worker.found_idle = worker.forced = false;
        if (worker.state == draining) worker.next_attempt = 0;
        arrival_ = true;
    }
    if (worker.state == starting && !worker.launch_key.empty()) {
        ledger_.catalogue.succeeded(worker.node_type, worker.created);
        if (!worker.forced) count_join(worker, ledger_);
    }
    if (!worker.forced && fleet_.fire(worker, Trigger::joined)) demand_.served(std::exchange(worker.purpose, {}));
    if (worker.member->state == Member::State::draining) fleet_.dismiss(worker, Trigger::drains, "drained");
}

void Membership::presume_owners() {
    std::map<std::string, Seconds> since;
    std::vector<Worker*> awaited = fleet_.awaited();
    std::erase_if(strangers_, [&](Member* member) {
        if (member->head || member->machine_id.empty() || fleet_.buried(member->machine_id)) return false;
        const Seconds first_seen = strangers_since_.try_emplace(member->id, ledger_.now).first->second;
        since[member->id] = first_seen;
        const auto owner = std::ranges::find_if(awaited, [&](const Worker* worker) {
            return worker->node_type == member->node_type && worker->created < first_seen;
        });
        if (owner == awaited.end()) return false;
        (*owner)->member = member;
        demand_.served(std::exchange((*owner)->purpose, {}));
        awaited.erase(owner);
        return true;
    });
    strangers_since_ = std::move(since);
}

void Membership::release() {
    strangers_.clear();
    for (auto& [id, worker] : fleet_.all()) {
        worker.member = nullptr;
        worker.shown_dead = false;
    }
}

void Membership::void_node_ids() {
    for (auto& [id, worker] : fleet_.all()) worker.node_id.clear();
}

std::optional<Drain> Membership::drain_for(Worker& worker) {
    const Member* member = worker.member;
    if (member == nullptr || member->state == Member::State::draining || ledger_.now < worker.next_attempt) {
        return std::nullopt;
    }
    const ReconcilerSettings& settings = ledger_.settings;
    worker.next_attempt = ledger_.now + settings.drain_timeout;
    ++ledger_.counters.drains;
    worker.asked_to_drain = worker.state == releasing ? Drain::Reason::if_idle : Drain::Reason::when_done;
    if (worker.state == releasing) return Drain{worker.node_id, Drain::Reason::if_idle, "idle"};
    return Drain{worker.node_id, Drain::Reason::when_done,
                 worker.interrupted ? "the cloud is taking the machine back" : "the autoscaler is removing the node",
                 settings.force_after ? worker.since + *settings.force_after : 0};
}

}  // namespace trimtab::host
