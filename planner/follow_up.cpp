#include "planner/follow_up.hpp"

#include <fmt/core.h>

#include "host/model/assignment.hpp"
#include "host/model/sizes.hpp"

namespace trimtab::planner {
namespace {

/// The nodes that are still listed after the plan.
std::vector<std::uint32_t> remaining_nodes(const Snapshot& snapshot, const Plan& plan) {
    std::vector<std::uint32_t> nodes;
    for (std::uint32_t node = 0; node < snapshot.nodes.size(); ++node) {
        const bool goes = std::ranges::binary_search(plan.terminate, node, {}, &Termination::node);
        if (!goes || snapshot.nodes[node].state != Node::State::queued) nodes.push_back(node);
    }
    return nodes;
}

void add_new_hosts(const Rules& rules, const Snapshot& snapshot, const Plan& plan, Snapshot& after) {
    std::map<std::pair<std::uint32_t, bool>, std::int64_t> made;
    for (const Launch& launch : plan.launch) {
        const NodeType& type = rules.node_types[launch.type];
        Resources size = launch.leader ? type.leader_resources : Resources{};
        size.merge(Resources(real_size(type, after.sizes)));
        const std::int64_t per_slice = launch.leader ? 1 : std::max<std::int64_t>(type.hosts - 1, 1);
        for (std::int64_t host = 0; host < launch.count; ++host) {
            const std::int64_t slice = made[{launch.type, launch.leader}]++ / per_slice;
            const std::string name = fmt::format("planned-{}", snapshot.nodes.size());
            after.nodes.push_back({.id = fmt::format("{}-{:06}", name, after.nodes.size()),
                                   .type = type.name,
                                   .group = type.hosts > 1 ? fmt::format("{}-{}-{}", name, type.name, slice) : "",
                                   .state = Node::State::starting,
                                   .total = size,
                                   .available = size,
                                   .labels = type.labels,
                                   .assignment = assignment_of(snapshot, launch.holds),
                                   .price = launch.price});
        }
        after.recent_launches += launch.count;
    }
}

void add_launch(std::vector<Launch>& launches, Launch added) {
    const auto equal = std::ranges::find_if(launches, [&](const Launch& launch) {
        return std::tie(launch.type, launch.leader, launch.holds) == std::tie(added.type, added.leader, added.holds);
    });
    if (equal == launches.end()) {
        launches.push_back(std::move(added));
    } else {
        equal->count += added.count;
    }
}

Explanation joined(Explanation first, Explanation next) {
    for (Explanation::Entry& entry : next.bought) {
        const auto is_about_it = [&](const Explanation::Entry& other) { return other.subject == entry.subject; };
        std::erase_if(first.passed_over, is_about_it);
        if (const auto earlier = std::ranges::find_if(first.bought, is_about_it); earlier != first.bought.end()) {
            earlier->text += "; then " + entry.text;
        } else {
            first.bought.push_back(std::move(entry));
        }
    }
    return first;
}

}  // namespace

Snapshot carried_out(const Rules& rules, const Snapshot& snapshot, const Plan& plan) {
    Snapshot after = snapshot;
    learn_sizes(rules, snapshot.nodes, after.sizes);
    learn_undeclared(rules, snapshot.nodes, after.undeclared);
    std::vector<Node> nodes = std::exchange(after.nodes, {});
    for (Node& node : nodes) node.assignment.clear();
    for (const Reuse& reuse : plan.reuse) {
        if (!nodes[reuse.node].joined()) nodes[reuse.node].assignment = assignment_of(snapshot, reuse.holds);
    }
    for (const Termination& termination : plan.terminate) {
        if (std::exchange(nodes[termination.node].state, Node::State::draining) == Node::State::running)
            ++after.recent_removals;
    }
    for (const std::uint32_t node : remaining_nodes(snapshot, plan)) after.nodes.push_back(std::move(nodes[node]));
    add_new_hosts(rules, snapshot, plan, after);
    return after;
}

std::optional<Plan> merged(const Snapshot& snapshot, const Plan& first, Plan next) {
    const std::vector<std::uint32_t> nodes = remaining_nodes(snapshot, first);
    Plan both{.terminate = first.terminate,
              .unmet = std::move(next.unmet),
              .over_limit = first.over_limit,
              .cost_per_hour = first.cost_per_hour + next.cost_per_hour,
              .explanation = joined(first.explanation, std::move(next.explanation)),
              .review_at = next.review_at};
    for (const Termination& termination : next.terminate) {
        if (termination.node >= nodes.size()) return std::nullopt;
        if (!std::ranges::binary_search(first.terminate, nodes[termination.node], {}, &Termination::node))
            both.terminate.push_back({nodes[termination.node], termination.reason});
    }
    std::ranges::sort(both.terminate, {}, &Termination::node);

    for (const auto& [node, reason] : next.spared) {
        if (node < nodes.size()) both.spared.emplace(nodes[node], reason);
    }

    auto reuse = next.reuse.begin();
    for (; reuse != next.reuse.end() && reuse->node < nodes.size(); ++reuse)
        both.reuse.push_back({nodes[reuse->node], std::move(reuse->holds)});
    std::size_t node = nodes.size();
    for (const Launch& launch : first.launch) {
        for (std::int64_t host = 0; host < launch.count; ++host, ++node) {
            const bool has_work = reuse != next.reuse.end() && reuse->node == node;
            add_launch(both.launch, {launch.type, 1, launch.leader, has_work ? (reuse++)->holds : std::vector<Hold>{},
                                     launch.price});
        }
    }
    for (Launch& launch : next.launch) add_launch(both.launch, std::move(launch));
    std::ranges::stable_sort(both.launch, {},
                             [](const Launch& launch) { return std::pair(launch.type, !launch.leader); });
    return both;
}

}  // namespace trimtab::planner
