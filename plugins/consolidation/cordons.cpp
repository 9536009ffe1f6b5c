#include "cordons.hpp"

#include <fmt/core.h>

#include <cmath>

namespace trimtab::strategies {
namespace {

/// How many times the price of some work a node has to save, or to cost, for that work to be turned away. The work
/// then pays for a node of its own, and waits for it.
constexpr double oversized_ratio = 2;
constexpr double stranded_ratio = 6;
/// Usage that has changed more recently is a stream of short tasks, which may as well use the room.
constexpr Seconds steady_after = 10;
/// After a cordon has failed to empty a node, it is left alone for this many times as long.
constexpr double pause_ratio = 3;
/// An empty node with no idle timeout has gone by then, if it can.
constexpr Seconds time_to_leave = 30;

/// CPUs are left over, while something else that comes in whole units, such as its GPUs, is used up.
bool has_stranded_room(const FleetNode& node, const NodeType& type) {
    const auto used_up = [&](const auto& declared) {
        return declared.first != "memory" && declared.second >= one && amount_of(node.available, declared.first) < one;
    };
    return amount_of(node.available, "CPU") >= one && std::ranges::any_of(type.resources, used_up);
}

double price_of(const std::string& type, const FleetView& fleet) {
    const auto found = std::ranges::find(
        fleet.types, type, [](const FleetType& each) -> const std::string& { return each.node_type.name; });
    return found == fleet.types.end() ? HUGE_VAL : found->node_type.price.value_or(HUGE_VAL);
}

/// What a new node for one such request would cost.
double price_alone(const WaitingWork& work, const FleetView& fleet) {
    double least = HUGE_VAL;
    for (const FleetType& type : fleet.types) {
        const Request& request = work.requests->front().request;
        if (is_on_sale(type) && slots(request.resources, type.node_type.resources) > 0 &&
            allows(request, type.node_type.labels)) {
            least = std::min(least, *type.node_type.price);
        }
    }
    return work.gang ? HUGE_VAL : least;
}

}  // namespace

std::string Cordons::reason_text(const Worker& worker) {
    if (worker.reason == Reason::stranded)
        return fmt::format("cordoned, lest far cheaper work keep it on at {:.4g} an hour", worker.saving);
    const char* why = worker.reason == Reason::overpriced ? "an equal node is on sale for less"
                                                          : "its work would cost less elsewhere";
    return fmt::format("cordoned until its work ends, since {}; saves {:.4g} an hour", why, worker.saving);
}

void Cordons::set(Worker& worker, Reason reason, double saving) const {
    if (worker.reason == Reason::none) {
        worker.since = now_;
        worker.turns_work_away = worker.passed_over = false;
    }
    worker.reason = reason;
    worker.saving = saving;
}

void Cordons::follow(const Round& round) {
    now_ = round.fleet.now;
    double cheapest_launch = HUGE_VAL;
    for (const FleetChange& change : round.changes) {
        using enum FleetChange::Kind;
        if (change.kind == lost) workers_.clear();
        if (change.kind == removed) workers_.erase(change.worker);
        if (change.kind == launched)
            cheapest_launch = std::min(cheapest_launch, price_of(change.node_type, round.fleet));
        const auto worker = workers_.find(change.worker);
        if (change.kind != quoted || worker == workers_.end()) continue;
        set(worker->second, Reason::overpriced, worker->second.saving);
        worker->second.changed = now_;
    }
    for (const FleetNode& node : round.fleet.nodes) {
        if (is_running_worker(node) && (node.can_cordon || workers_.contains(node.worker)))
            follow(node, cheapest_launch);
    }
}

void Cordons::follow(const FleetNode& node, double cheapest_launch) {
    Worker& worker = workers_[node.worker];
    worker.passed_over |= worker.turns_work_away && cheapest_launch < node.price;
    // Once it is empty it is an idle node like any other, unless it is the wrong one for new work and can leave at
    // once.
    const bool unsuited =
        worker.reason == Reason::overpriced || (worker.reason == Reason::oversized && worker.passed_over);
    const bool leaves = unsuited && !node.written_timeout && node.idle < time_to_leave;
    if (!node.can_cordon || !has_only_tasks(node) || (node.work.empty() && !leaves)) worker.reason = Reason::none;
    // Something keeps it, such as a minimum.
    if (unsuited && node.idle >= time_to_leave) worker.paused_until = now_ + an_hour;
    if (worker.available == *node.available) return;
    worker.available = node.available;
    worker.changed = now_;
}

void Cordons::lift(std::int64_t worker) {
    if (const auto known = workers_.find(worker); known != workers_.end()) known->second.reason = Reason::none;
}

void Cordons::lift_all() {
    for (auto& [id, worker] : workers_) worker.reason = Reason::none;
}

bool Cordons::consider(const FleetView& fleet, std::uint32_t index, Estimate& estimate, bool may_ask) {
    const FleetNode& node = fleet.nodes[index];
    Worker& worker = workers_[node.worker];
    const double saving_on_price = *node.price - estimate.price_of_equal(index);
    const bool overpriced = saving_on_price >= min_saving_ * *node.price && now_ >= worker.paused_until;
    if (overpriced && (may_ask || worker.reason == Reason::overpriced)) {
        worker.saving = saving_on_price;
        return worker.reason != Reason::overpriced;
    }
    const double cost = estimate.cost_without({&index, 1});
    const bool oversized = cost <= *node.price / 2 && now_ >= worker.paused_until;
    if (oversized || cost == 0) {
        set(worker, oversized ? Reason::oversized : Reason::spare, *node.price - cost);
        estimate.empty(index);
    } else {
        const bool steady = worker.reason == Reason::stranded || now_ - worker.changed >= steady_after;
        set(worker,
            steady && has_stranded_room(node, fleet.types[*node.type].node_type) ? Reason::stranded : Reason::none,
            *node.price);
    }
    return false;
}

/// Whether the node is better left cordoned, though the work would then need a new one.
bool Cordons::outweighs(Worker& worker, const FleetNode& node, double price_of_work, Seconds boot_time) const {
    if (worker.reason == Reason::spare || price_of_work == HUGE_VAL) return false;
    if (worker.reason == Reason::stranded) return worker.saving >= stranded_ratio * price_of_work;
    if (worker.reason == Reason::oversized && worker.saving < oversized_ratio * price_of_work) return false;
    // New work would keep the node for about as long again as it has so far, so that is how long it gets to empty.
    const Seconds patience = worker.reason == Reason::oversized ? node.age - (now_ - worker.since) : 2 * boot_time;
    const Seconds waited = now_ - std::max(worker.since, worker.changed);
    if (waited < patience) return true;
    worker.paused_until = now_ + pause_ratio * (now_ - worker.since);
    return false;
}

void Cordons::advise(const Round& round, Seconds boot_time, Advice& advice) {
    const FleetView& fleet = round.fleet;
    std::vector<std::size_t> cordoned;
    for (std::size_t index = 0; index < fleet.nodes.size(); ++index) {
        const FleetNode& node = fleet.nodes[index];
        const auto worker = is_running_worker(node) ? workers_.find(node.worker) : workers_.end();
        if (worker != workers_.end() && worker->second.reason != Reason::none) cordoned.push_back(index);
    }
    // The least is lost by giving up on the nodes whose leaving would save least.
    std::ranges::stable_sort(cordoned, {},
                             [&](std::size_t index) { return workers_[fleet.nodes[index].worker].saving; });
    for (const WaitingWork& work : cordoned.empty() ? std::span<const WaitingWork>() : round.waiting) {
        const double price = price_alone(work, fleet);
        std::int64_t left = work.count;
        std::erase_if(cordoned, [&](std::size_t index) {
            const FleetNode& node = fleet.nodes[index];
            Worker& worker = workers_[node.worker];
            const std::int64_t room = std::min(left, room_for(work, node));
            if (room == 0) return false;
            worker.turns_work_away = outweighs(worker, node, price * static_cast<double>(room), boot_time);
            if (worker.turns_work_away) return false;
            if (!work.gang) left -= room;
            worker.reason = Reason::none;
            return true;
        });
    }
    for (const std::size_t index : cordoned) {
        const FleetNode& node = fleet.nodes[index];
        const Worker& worker = workers_[node.worker];
        advice.cordon[index] = 1;
        advice.explain_node(index, reason_text(worker));
        if (node.work.empty()) advice.idle_timeout[index] = 0;
    }
}

}  // namespace trimtab::strategies
