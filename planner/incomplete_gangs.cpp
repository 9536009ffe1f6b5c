#include "planner/incomplete_gangs.hpp"

namespace trimtab::planner {
namespace {

/// Until then the next try comes so soon that keeping the hosts costs less than booting them again.
constexpr std::int64_t failures_to_call_off = 3;

/// The most failures in a row, since the gang began to wait, of a type that could hold one of these shapes.
std::int64_t failures_for(const Problem& problem, const WaitingGang& gang, const std::set<std::uint32_t>& shapes) {
    std::int64_t most = 0;
    for (const Failure& failure : problem.snapshot.failures) {
        const std::uint32_t type = problem.type_index(failure.node_type);
        const auto fits = [&](std::uint32_t shape) { return problem.shapes[shape].fits[type] != 0; };
        if (type != no_index && failure.age <= gang.age && std::ranges::any_of(shapes, fits))
            most = std::max(most, failure.count);
    }
    return most;
}

}  // namespace

void abandon_incomplete_gangs(const Problem& problem, const std::vector<std::uint8_t>& needed,
                              const std::vector<std::int64_t>& bought, Removals& removals, std::vector<Unmet>& unmet) {
    if (problem.snapshot.failures.empty()) return;
    const auto& nodes = problem.snapshot.nodes;
    const auto starting = [&](std::uint32_t node) {
        return nodes[node].state == Node::State::starting && !nodes[node].stalled;
    };
    std::vector<std::uint32_t> spare;
    for (std::uint32_t node = 0; node < nodes.size(); ++node) {
        if (needed[node] == 0 && problem.node_types[node] != no_index && (starting(node) || problem.expired(node)))
            spare.push_back(node);
    }
    std::vector<std::uint8_t> unwanted(nodes.size());
    std::vector<std::pair<Unmet*, std::uint32_t>> spare_hosts;
    for (Unmet& row : unmet) {
        if (row.work.kind != WorkRef::Kind::gang || row.infeasible) continue;
        const WaitingGang& gang = problem.snapshot.gangs[row.work.index];
        std::set<std::uint32_t> shapes;
        for (const std::uint32_t item : problem.items_of_gang(row.work.index))
            shapes.insert(problem.items[item].shapes.begin(), problem.items[item].shapes.end());
        const std::int64_t failures = failures_for(problem, gang, shapes);
        const bool call_off = gang.abandoned > 0 || failures >= failures_to_call_off;
        if (failures == 0) continue;
        for (const std::uint32_t node : spare) {
            const auto fits = [&](std::uint32_t shape) {
                return problem.shapes[shape].fits[problem.node_types[node]] != 0;
            };
            if (nodes[node].age > gang.age || std::ranges::none_of(shapes, fits)) continue;
            spare_hosts.emplace_back(&row, node);
            if (starting(node) && call_off) unwanted[node] = 1;
        }
    }
    if (spare_hosts.empty()) return;
    removals.call_off(unwanted, bought);
    for (const auto& [row, node] : spare_hosts) row->abandoned = row->abandoned || removals.leaves(node);
}

}  // namespace trimtab::planner
