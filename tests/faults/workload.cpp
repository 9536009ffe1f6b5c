#include "tests/faults/workload.hpp"

namespace trimtab::test {

Resources host_size_for(const Request& request) {
    return request.resources.contains("disk") ? Resources{{"CPU", 4 * one}, {"disk", one}} : request.resources;
}

Workload::Workload(Rig& rig, FaultInjector& injector, bool detailed)
    : rig_(rig), injector_(injector), detailed_(detailed) {
    if (!detailed) return;
    rig.on_start = [this](Member& node, const Request& request) { started(node, request); };
    // The first nodes are bought while only dear ones are on sale.
    for (int row = 0; row < 2; ++row) add(rig.rules.node_types.front().resources, 0.2);
}

void Workload::change(const std::vector<NodeType>& types) {
    Observation& state = rig_.cluster.state;
    for (Member& node : state.members) {
        // A replacement takes a while, so its work has to last longer.
        if (injector_.chance(detailed_ ? 0.04 : 0.1)) finish_work(node);
        if (!node.work.empty() && injector_.chance(0.03)) end_listed_work(node);
    }
    if (injector_.chance(0.03)) {
        state.demand.clear();
        state.gangs.clear();
        waiting_tasks_.clear();
    }
    if (state.demand.size() + state.gangs.size() >= 3 || !injector_.chance(detailed_ ? 0.2 : 0.12)) return;
    // Only work of the first size has a cheaper place to move to.
    const bool movable = detailed_ && injector_.chance(0.6);
    const Resources& size = types[movable ? 0 : injector_.between(0, std::ssize(types) - 1)].resources;
    if (!movable && injector_.chance(0.3)) {
        state.gangs.push_back({"gang-" + std::to_string(++gangs_), Strategy::strict_spread, {{{size}, 2}}});
    } else {
        add(size, 0.45);
    }
}

void Workload::add(Resources size, double chance_of_tasks) {
    if (shares_nodes_ && size.contains("disk")) {
        const auto parts = injector_.one_of({1, 2, 4});
        for (auto& [name, amount] : size) amount /= parts;
    }
    const bool tasks = detailed_ && injector_.chance(chance_of_tasks);
    const std::int64_t count = injector_.between(1, tasks ? 7 : 3);
    if (tasks) waiting_tasks_[size] += count;
    rig_.want(std::move(size), count);
}

void Workload::started(Member& node, const Request& request) {
    std::int64_t& tasks = waiting_tasks_[request.resources];
    const bool task = tasks > 0;
    tasks -= task ? 1 : 0;
    if (task && !lists_tasks_) return;
    node.holds_actor |= !task;
    node.work.push_back({.kind = task ? RunningWork::Kind::task : RunningWork::Kind::actor,
                         .id = "work-" + std::to_string(++started_),
                         .demand = {request},
                         .age = injector_.one_of({0.0, 600.0}),
                         .restartable = !task && injector_.chance(0.75)});
}

void Workload::end_listed_work(Member& node) {
    for (const auto& [name, amount] : node.work.back().demand.request.resources) node.available[name] += amount;
    node.work.pop_back();
    node.holds_actor = std::ranges::count(node.work, RunningWork::Kind::actor, &RunningWork::kind) > 0;
}

void Workload::report_tasks() {
    Observation& state = rig_.cluster.state;
    state.tasks.clear();
    std::map<Resources, std::int64_t> left = waiting_tasks_;
    for (const Demand& row : state.demand) {
        std::int64_t& tasks = left[row.request.resources];
        tasks -= state.tasks.emplace_back(std::min(tasks, row.count));
    }
}

}  // namespace trimtab::test
