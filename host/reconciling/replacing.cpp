#include "host/reconciling/replacing.hpp"

#include <fmt/format.h>

#include "host/model/fleet_view.hpp"
#include "host/model/money.hpp"
#include "host/reconciling/checks.hpp"

namespace trimtab::host {
namespace {

/// A node whose remaining work is only left to finish disturbs nobody.
bool is_disturbed(const Node& node, const Rules& rules) {
    if (node.replacement != Node::Replacement::ready) return node.replacement == Node::Replacement::awaited;
    return std::ranges::any_of(running_work(node, rules.find_type(node.type)), &RunningWork::restartable);
}

std::int64_t most_disturbed(const Rules& rules, const Snapshot& snapshot) {
    const auto workers = std::ssize(snapshot.nodes) - std::ranges::count(snapshot.nodes, 0, &Node::worker);
    return rules.limits.disturbed_nodes.value_or(std::max<std::int64_t>(2, workers / 10));
}

std::string obstacle_to(const std::set<std::uint32_t>& old_nodes, const Rules& rules, const Snapshot& snapshot) {
    std::set<std::string_view> slices;
    for (const std::uint32_t index : old_nodes) {
        const Node& node = snapshot.nodes[index];
        if (node.worker == 0 || node.state != Node::State::running)
            return fmt::format("{} is no running worker", node.id);
        if (node.holds_bundle) return fmt::format("{} holds a gang's bundle", node.id);
        if (snapshot.frozen_types.contains(node.type)) return fmt::format("the provider of {} cannot be read", node.id);
        if (!node.group.empty()) slices.insert(node.group);
    }
    std::int64_t disturbed = std::ssize(old_nodes);
    for (std::uint32_t index = 0; index < snapshot.nodes.size(); ++index) {
        const Node& node = snapshot.nodes[index];
        if (slices.contains(node.group) && !old_nodes.contains(index)) return "it takes only part of a slice";
        disturbed += is_disturbed(node, rules) ? 1 : 0;
    }
    const std::int64_t most = most_disturbed(rules, snapshot);
    return disturbed > most ? fmt::format("limits.disturbed_nodes is {}", most) : "";
}

Sum unmet_count(const Plan& plan) {
    Sum count = 0;
    for (const Unmet& unmet : plan.unmet) count += unmet.count;
    return count;
}

/// What the nodes cost that have no work yet, and that the plan keeps for some.
double cost_of_spare_nodes_used(const Plan& plan, const Rules& rules, const Snapshot& snapshot) {
    double cost = 0;
    for (const Reuse& reuse : plan.reuse) {
        const Node& node = snapshot.nodes[reuse.node];
        if (node.worker != 0 && (node.idle > 0 || !node.joined())) cost += price_of(node, rules.find_type(node.type));
    }
    return cost;
}

}  // namespace

void add_displaced_work(const Rules& rules, const Node& node, bool interrupted, std::vector<WaitingDemand>& demand) {
    for (RunningWork& work : running_work(node, rules.find_type(node.type))) {
        if (work.demand.request.resources.empty() || !(interrupted || work.restartable)) continue;
        demand.push_back({std::move(work.demand)});
        demand.back().displaced_from = node.worker;
    }
}

ReplacementTrial try_replacement(const Advice::Replace& proposal, const Rules& rules, const Snapshot& snapshot,
                                 const Plan& plan, const PlanFunction& make_plan) {
    const std::set old_nodes(proposal.nodes.begin(), proposal.nodes.end());
    if (std::string obstacle = obstacle_to(old_nodes, rules, snapshot); !obstacle.empty()) return {std::move(obstacle)};

    ReplacementTrial trial{.snapshot = snapshot};
    for (const std::uint32_t index : old_nodes) {
        Node& node = trial.snapshot.nodes[index];
        node.state = Node::State::draining;
        node.replacement = Node::Replacement::awaited;
        add_displaced_work(rules, node, false, trial.snapshot.demand);
        trial.saving += price_of(node, rules.find_type(node.type));
    }
    trial.plan = make_plan(rules, trial.snapshot);
    if (unmet_count(trial.plan) > unmet_count(plan)) return {"its work would have nowhere to go"};
    if (const std::string limit = excess_during_replacement(trial.plan, rules, trial.snapshot); !limit.empty()) {
        return {"the old and the new nodes together would exceed " + limit};
    }
    const auto unpriced = [](const Launch& launch) { return !launch.price; };
    if (std::ranges::any_of(trial.plan.launch, unpriced)) return {"a new node has no price"};

    trial.saving += plan.cost_per_hour + cost_of_spare_nodes_used(plan, rules, snapshot);
    trial.saving -= trial.plan.cost_per_hour + cost_of_spare_nodes_used(trial.plan, rules, snapshot);
    if (trial.saving + money_tolerance < proposal.least_saving) {
        return {fmt::format("it would save {:.4g} an hour, which is less than {:.4g}", trial.saving,
                            proposal.least_saving)};
    }
    return trial;
}

std::map<WorkerId, NextPlace> next_places(const Snapshot& snapshot, const Plan& plan) {
    std::map<WorkerId, NextPlace> places;
    const auto note = [&](WorkRef work, NextPlace place) {
        if (work.kind != WorkRef::Kind::demand || snapshot.demand[work.index].displaced_from == 0) return;
        NextPlace& worst = places[snapshot.demand[work.index].displaced_from];
        worst = std::max(worst, place);
    };
    for (const Reuse& reuse : plan.reuse) {
        const bool joined = snapshot.nodes[reuse.node].joined();
        for (const Hold& hold : reuse.holds) note(hold.work, joined ? NextPlace::running_node : NextPlace::coming_node);
    }
    for (const Launch& launch : plan.launch) {
        for (const Hold& hold : launch.holds) note(hold.work, NextPlace::none);
    }
    for (const Unmet& unmet : plan.unmet) note(unmet.work, NextPlace::none);
    return places;
}

}  // namespace trimtab::host
