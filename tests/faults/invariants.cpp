#include "tests/faults/invariants.hpp"

#include <fmt/core.h>

#include "tests/faults/workload.hpp"

namespace trimtab::test {

bool blocks_work(const Member& node, const std::vector<Demand>& demand) {
    const auto has = [&](const auto& need) { return need.second <= amount_of(node.available, need.first); };
    const auto fits = [&](const Demand& row) { return std::ranges::all_of(row.request.resources, has); };
    return node.state == Member::State::running && node.cordoned && std::ranges::any_of(demand, fits);
}

void InvariantChecker::review(Seconds passed) {
    now_ += passed;
    for (auto& [id, host] : hosts_) {
        const auto vm = host.cloud->vms.find(id);
        const Member* node = rig_.cluster.node_on(id);
        const bool lost = node == nullptr && (host.free_since || now_ - host.born >= rig_.settings.boot_timeout);
        const bool draining = node != nullptr && node->state == Member::State::draining;
        if (vm == host.cloud->vms.end() || vm->second.state != Machine::State::running || lost || draining) exempt(id);
        if (node == nullptr) continue;
        if (!host.free_since || busy(*node)) host.free_since = now_;
        host.timed_out_idle |= now_ - *host.free_since >= rig_.rules.idle_timeout.value_or(least_idle_timeout);
    }
    for (const NodeType& type : rig_.rules.node_types) {
        const std::int64_t hosts = need(type.resources);
        std::int64_t& peak = peaks_[type.resources];
        peak = waiting(type.resources) > 0 || is_displaced(type.resources) ? std::max(peak, hosts) : hosts;
        for (auto& [key, launch] : launches_) {
            if (launch.size == type.resources) launch.peak_need = std::max(launch.peak_need, hosts);
        }
    }
}

void InvariantChecker::reconfigured(const host::Rules& before) {
    const bool lowered = rig_.rules.max_workers < before.max_workers ||
                         std::ranges::any_of(before.node_types, [&](const NodeType& type) {
                             const NodeType* after = rig_.rules.find_type(type.name);
                             return after == nullptr || after->max_workers < type.max_workers;
                         });
    if (!lowered) return;
    // Which hosts go is the planner's choice.
    for (const auto& [id, host] : hosts_) exempt(id);
    for (auto& [key, launch] : launches_) launch.predates_lowering = true;
}

void InvariantChecker::restarted() {
    for (auto& [key, launch] : launches_) launch.only_throttled = false;
}

void InvariantChecker::journal_lost() {
    for (auto& [id, host] : hosts_) host.forgotten = true;
    replacements_.clear();
    machines_.clear();
}

void InvariantChecker::decided(const std::string& key, const NodeType& type) {
    if (launches_.contains(key)) return;
    launches_[key] = {.size = type.resources,
                      .peak_need = peaks_[type.resources],
                      .before_first_lists = !rig_.journal.load().cluster};
}

void InvariantChecker::attempted(const Operation& launch, bool throttled) {
    decided(launch.launch_key, launch.node_type);
    Launch& known = launches_.at(launch.launch_key);
    if (std::exchange(known.attempted, true) && known.only_throttled && need(known.size) == 0) {
        throw Violation{invariant::launched_for_work, "launch " + launch.launch_key + " was repeated for nothing"};
    }
    known.only_throttled &= throttled;
}

void InvariantChecker::made(const FakeCloud& cloud, const Operation& launch, const std::vector<Machine>& machines) {
    for (const Machine& machine : machines) hosts_[machine.id] = {&cloud, launch.node_type, machine.group, now_};
    // What the user wrote counts, not what the loop takes it for.
    if (const NodeType* written = rig_.rules.find_type(launch.node_type.name)) {
        for (const Machine& machine : machines) hosts_[machine.id].type.restartable = written->restartable;
    }
    const Launch& known = launches_.at(launch.launch_key);
    if (launches_checked_) {
        check_need(cloud, launch.node_type, known);
        check_limits(launch.node_type);
        check_max_workers(launch.node_type);
    }
    if (!known.predates_lowering) return;
    for (const Machine& machine : machines) exempt(machine.id);
}

void InvariantChecker::asked_to_terminate(const std::string& machine_id) {
    exempt(machine_id);
    const Member* node = rig_.cluster.node_on(machine_id);
    if (node == nullptr) return;
    const bool replaced = replacements_.contains(machine_id) && !is_interrupted(machine_id);
    const bool may_restart = hosts_.at(machine_id).bypassed && has_only_restartable_work(*node);
    if (replaced && !may_restart && busy(*node))
        throw Violation{invariant::not_cut_off, fmt::format("{} has other work", machine_id)};
    if (may_restart || past_force_after(machine_id)) {
        if (!busy(*node) || hosts_.at(machine_id).sent_deadline) return;
        throw Violation{invariant::deadline_first, fmt::format("{} has had none", machine_id)};
    }
    if (busy(*node)) throw Violation{invariant::busy_nodes_stay, fmt::format("{} is at work", machine_id)};
    if (node->state == Member::State::draining) return;
    throw Violation{invariant::drained_first, fmt::format("{} may take work at any moment", machine_id)};
}

bool InvariantChecker::has_only_restartable_work(const Member& node) const {
    return hosts_.at(node.machine_id).type.restartable && !node.holds_bundle &&
           std::ranges::all_of(node.work, &RunningWork::restartable);
}

void InvariantChecker::committed(const host::StateChanges& changes) {
    for (const auto& [key, launch] : changes.launches) {
        if (launch) decided(key, launch->node_type);
    }
    bool begun = false;
    for (const auto& [id, worker] : changes.workers) {
        const bool was_replaced = replacements_.erase(machines_[id]) > 0;
        if (!worker || worker->machine_id.empty()) continue;
        Host& host = hosts_.at(machines_[id] = worker->machine_id);
        host.unverifiable |= worker->launch_key.empty();
        if (worker->state == host::WorkerState::draining && !host.draining_at) host.draining_at = now_;
        if (!worker->removal || worker->removal->reason != host::Removal::Reason::replaced) continue;
        replacements_[worker->machine_id] = worker->removal->phase;
        host.bypassed = true;
        begun |= !was_replaced;
    }
    if (begun) check_disturbed();
}

void InvariantChecker::check_disturbed() const {
    const auto disturbed = std::ranges::count_if(
        replacements_, [&](const auto& named) { return rig_.cluster.node_on(named.first) != nullptr; });
    const std::int64_t most =
        rig_.rules.limits.disturbed_nodes.value_or(std::max<std::int64_t>(2, std::ssize(existing()) / 10));
    if (disturbed > most)
        throw Violation{invariant::disturbed_nodes, fmt::format("{} are under replacement", disturbed)};
}

void InvariantChecker::check_cordons() {
    // Twice the boot time that the strategies assume until they have measured one, and a little.
    constexpr Seconds longest_wait = 200;
    for (auto& [id, host] : hosts_) {
        const Member* node = rig_.cluster.node_on(id);
        if (node == nullptr || !blocks_work(*node, rig_.cluster.state.demand)) {
            host.blocking_since.reset();
        } else if (!host.blocking_since) {
            host.blocking_since = now_;
        } else if (now_ - *host.blocking_since > longest_wait) {
            throw Violation{invariant::cordons_lifted, fmt::format("{} has room for it", id)};
        }
    }
}

void InvariantChecker::asked_to_drain(const Member& node, const Drain& drain) {
    if (drain.reason == Drain::Reason::cordon) hosts_.at(node.machine_id).bypassed = true;
    if (drain.reason != Drain::Reason::when_done && drain.reason != Drain::Reason::move) return;
    exempt(node.machine_id);
    Host& host = hosts_.at(node.machine_id);
    host.sent_deadline |= drain.deadline > 0;
    if (!node.holds_bundle || past_force_after(node.machine_id) || is_interrupted(node.machine_id)) return;
    throw Violation{invariant::gangs_not_drained, fmt::format("{} holds one", node.machine_id)};
}

bool InvariantChecker::past_force_after(const std::string& machine_id) const {
    const std::optional<Seconds>& force_after = rig_.settings.force_after;
    const Host& host = hosts_.at(machine_id);
    return force_after && now_ - std::min(*host.exempt_since, host.draining_at.value_or(now_)) >= *force_after;
}

void InvariantChecker::exempt(const std::string& machine_id) {
    Host& host = hosts_.at(machine_id);
    if (host.exempt_since) return;
    host.exempt_since = now_;
    if (host.slice.empty()) return;
    for (const auto& [id, other] : hosts_) {
        if (other.cloud == host.cloud && other.slice == host.slice) exempt(id);
    }
}

/// Only the configuration and the journal say what a machine costs and holds.
std::vector<const InvariantChecker::Host*> InvariantChecker::existing() const {
    std::vector<const Host*> found;
    for (const auto& [id, host] : hosts_) {
        const bool known = rig_.rules.find_type(host.type.name) != nullptr || !(host.forgotten || host.unverifiable);
        if (known && !host.reported_terminated && host.cloud->vms.contains(id)) found.push_back(&host);
    }
    return found;
}

std::int64_t InvariantChecker::waiting(const Resources& size) const {
    std::int64_t hosts = 0;
    const auto add = [&](const Demand& row) { hosts += host_size_for(row.request) == size ? row.count : 0; };
    std::ranges::for_each(rig_.cluster.state.demand, add);
    for (const Gang& gang : rig_.cluster.state.gangs) std::ranges::for_each(gang.bundles, add);
    return hosts;
}

bool InvariantChecker::is_displaced(const Resources& size) const {
    return std::ranges::any_of(hosts_, [&](const auto& named) {
        const auto& [id, host] = named;
        const Member* node = rig_.cluster.node_on(id);
        return host.type.resources == size && node != nullptr && busy(*node) && is_interrupted(id);
    });
}

bool InvariantChecker::is_interrupted(const std::string& machine_id) const {
    return hosts_.at(machine_id).cloud->vms.at(machine_id).state == Machine::State::interrupted;
}

std::int64_t InvariantChecker::need(const Resources& size) const {
    std::int64_t hosts = waiting(size);
    for (const Member& node : rig_.cluster.state.members) {
        if (node.state == Member::State::dead || !busy(node) || hosts_.at(node.machine_id).type.resources != size)
            continue;
        // Work that shares a node may each get one of its own when it moves.
        const bool shared = !node.work.empty() && node.work.front().demand.request.resources != size;
        hosts += 1 + (shared ? std::ssize(node.work) : 0);
    }
    for (const NodeType& type : rig_.rules.node_types) hosts += type.resources == size ? type.min_workers : 0;
    return hosts;
}

void InvariantChecker::check_limits(const NodeType& launched) const {
    const host::Limits& limits = rig_.rules.limits;
    double cost = 0;
    Resources held;
    for (const Host* host : existing()) {
        cost += host->type.price.value_or(0);
        for (const auto& [name, amount] : host->type.resources) held[name] += amount;
    }
    if (limits.cost_per_hour && cost > *limits.cost_per_hour) {
        throw Violation{invariant::limits, fmt::format("the cost is {}, over {}", cost, *limits.cost_per_hour)};
    }
    for (const auto& [name, cap] : limits.resources) {
        if (!launched.resources.contains(name) || held[name] <= cap) continue;
        throw Violation{invariant::limits, fmt::format("there are {} {}", to_units(held[name]), name)};
    }
}

void InvariantChecker::check_max_workers(const NodeType& launched) const {
    const NodeType* type = rig_.rules.find_type(launched.name);
    if (type == nullptr) throw Violation{invariant::max_workers, launched.name + " is no longer a node type"};
    std::int64_t all = 0;
    std::int64_t of_type = 0;
    for (const Host* host : existing()) {
        if (host->exempt_since) continue;
        ++all;
        of_type += host->type.name == type->name;
    }
    if (all <= rig_.rules.max_workers && of_type <= type->max_workers) return;
    throw Violation{invariant::max_workers, fmt::format("{} workers, {} of type {}", all, of_type, type->name)};
}

void InvariantChecker::check_need(const FakeCloud& cloud, const NodeType& launched, const Launch& launch) const {
    std::int64_t healthy = 0;
    std::int64_t of_type = 0;
    for (const Host* host : existing()) {
        if (host->type.resources != launched.resources || host->exempt_since || host->timed_out_idle || host->bypassed)
            continue;
        // Where another provider's lists keep failing, they are staler than the settling time.
        if (host->cloud != &cloud && host->forgotten && launch.before_first_lists) continue;
        ++healthy;
        of_type += host->type.name == launched.name;
    }
    if (healthy < launch.peak_need + launched.hosts || of_type <= launched.min_workers) return;
    throw Violation{invariant::launched_once,
                    fmt::format("{} healthy hosts like {} for a need of {}", healthy, launched.name, launch.peak_need)};
}

}  // namespace trimtab::test
