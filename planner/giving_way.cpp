#include "planner/giving_way.hpp"

#include "planner/budget.hpp"

namespace trimtab::planner {
namespace {

/// A node that could hold an unmet request is not what keeps it waiting: its room may be reported late, or cordoned.
void keep_those_that_could_serve(const Problem& problem, const Plan& plan, std::vector<std::uint8_t>& needed) {
    std::set<WorkRef> unmet;
    for (const Unmet& row : plan.unmet) unmet.insert(row.work);
    std::set<std::uint32_t> shapes;
    for (const Item& item : problem.items) {
        // A gang may need larger nodes than each of its bundles does.
        const bool alone = item.work.kind == WorkRef::Kind::demand || item.stuck;
        if (alone && unmet.contains({item.work.kind, item.work.index}))
            shapes.insert(item.shapes.begin(), item.shapes.end());
    }
    const UsableNodes& nodes = problem.nodes;
    std::vector<std::uint32_t> idle;
    for (std::uint32_t row = 0; row < nodes.size(); ++row) {
        if (nodes.node(row).idle > 0) idle.push_back(row);
    }
    for (const std::uint32_t shape : shapes) {
        const auto keep = [&](std::uint32_t row) {
            if (nodes.node(row).idle > 0 && nodes.could_hold(row, shape)) needed[nodes.index(row)] = 1;
            return needed[nodes.index(row)] != 0;
        };
        if (const UsableNodes::Rows* few = nodes.few_rows(shape)) {
            std::ranges::for_each(*few, keep);
        } else {
            std::erase_if(idle, keep);
        }
    }
}

/// Of the nodes that `ahead` keeps.
LimitUse use_of_staying_nodes(const Problem& problem, const Plan& ahead) {
    const auto& nodes = problem.snapshot.nodes;
    std::vector<std::uint8_t> leaves(nodes.size());
    for (const Termination& row : ahead.terminate) leaves[row.node] = 1;
    LimitUse use(problem.rules);
    for (std::uint32_t node = 0; node < nodes.size(); ++node) {
        const bool busy = nodes[node].joined() && nodes[node].idle == 0 && !problem.about_to_go(node);
        if (leaves[node] == 0 && !problem.about_to_go(node)) {
            use.add(nodes[node]);
        } else if (busy) {
            use.add(nodes[node], false);
        }
    }
    return use;
}

}  // namespace

bool gives_way_for_nothing(const Plan& plan, const Rules& rules, const Snapshot& snapshot) {
    return std::ranges::count(plan.terminate, Termination::Reason::gives_way, &Termination::reason) > 0 &&
           !limit_holds_work_back(plan, rules, snapshot);
}

std::vector<Removals::Unit> units_that_may_give_way(const Problem& problem, const Plan& plan) {
    const auto unused = [](const Node& node) { return node.waiting || node.idle > 0; };
    if (!has_limits(problem.rules) || std::ranges::none_of(problem.snapshot.nodes, unused)) return {};
    const bool work_waits =
        std::ranges::any_of(plan.unmet, [](const Unmet& unmet) { return unmet.work.is_real() && !unmet.infeasible; });
    const auto keeps = [&](const Hold& hold) { return hold.work.kind != WorkRef::Kind::headroom || !work_waits; };
    std::vector<std::uint8_t> needed(problem.snapshot.nodes.size());
    for (const Reuse& reuse : plan.reuse) needed[reuse.node] = std::ranges::any_of(reuse.holds, keeps) ? 1 : 0;
    keep_those_that_could_serve(problem, plan, needed);
    Removals removals(problem);
    removals.repeat(plan.terminate);
    return removals.give_way(needed);
}

std::vector<Termination> fewest_to_give_way(const Problem& problem, const std::vector<Removals::Unit>& units,
                                            const Plan& plan, const Plan& ahead) {
    const auto& nodes = problem.snapshot.nodes;
    std::set<WorkRef> held_back;
    for (const Unmet& unmet : plan.unmet) held_back.insert(unmet.work);
    // No node gives way so that the headroom which it held can be bought again.
    const auto wanted = [&](const Hold& hold) { return hold.work.is_real() || held_back.contains(hold.work); };

    std::optional<LimitUse> use = use_of_staying_nodes(problem, ahead);
    std::set<std::uint32_t> types;
    std::map<std::uint32_t, std::pair<std::int64_t, double>> hosts_and_prices;
    for (const Launch& launch : ahead.launch) {
        if (launch.holds.empty() || std::ranges::any_of(launch.holds, wanted) ||
            problem.offers[launch.type].has_leader()) {
            hosts_and_prices[launch.type].first += launch.count;
            hosts_and_prices[launch.type].second = launch.price.value_or(0);
        }
    }
    for (const auto& [type, bought] : hosts_and_prices) {
        use->add(*problem.offers[type].type, problem.offers[type].size, bought.second, bought.first);
        types.insert(type);
    }
    for (const Reuse& reuse : ahead.reuse) {
        if (nodes[reuse.node].state == Node::State::queued) types.insert(problem.node_types[reuse.node]);
    }
    types.erase(no_index);

    std::vector<Termination> leaving;
    for (auto unit = units.rbegin(); unit != units.rend(); ++unit) {
        LimitUse with_unit = *use;
        for (const std::uint32_t node : *unit) with_unit.add(nodes[node]);
        const auto has_room = [&](std::uint32_t type) {
            return with_unit.excess(*problem.offers[type].type, problem.offers[type].size).empty();
        };
        if (std::ranges::all_of(types, has_room)) {
            use.emplace(with_unit);
        } else {
            for (const std::uint32_t node : *unit) leaving.push_back({node, Termination::Reason::gives_way});
        }
    }
    return leaving;
}

}  // namespace trimtab::planner
