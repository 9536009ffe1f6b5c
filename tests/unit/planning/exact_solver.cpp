#include "tests/unit/planning/exact_solver.hpp"

#include <numeric>

namespace trimtab::test {
namespace {

using namespace host;

/// By row: the demand, and then the gangs.
using Counts = std::vector<std::int64_t>;

bool holds(const Resources& room, const Resources& needs) {
    return std::ranges::all_of(needs, [&](const auto& need) { return need.second <= amount_of(room, need.first); });
}

std::vector<Demand> rows_of(const Snapshot& snapshot) {
    std::vector<Demand> rows(snapshot.demand.begin(), snapshot.demand.end());
    for (const Gang& gang : snapshot.gangs) rows.push_back(gang.bundles.front());
    return rows;
}

/// `bought` is by type.
Outcome outcome_for(const Counts& served, const Counts& bought, const Rules& rules, const Snapshot& snapshot) {
    Outcome outcome;
    std::set<Resources> shapes;
    const std::vector<Demand> rows = rows_of(snapshot);
    for (std::size_t row = 0; row < rows.size(); ++row) {
        const Resources& needs = rows[row].request.resources;
        if (row < snapshot.demand.size()) {
            outcome.requests += served[row];
        } else if (served[row] == rows[row].count) {
            ++outcome.gangs;
            outcome.bundles += rows[row].count;
        }
        for (const Node& node : snapshot.nodes) {
            if (holds(node.total, needs)) shapes.insert(needs);
        }
        for (std::size_t type = 0; type < bought.size(); ++type) {
            if (bought[type] > 0 && holds(rules.node_types[type].resources, needs)) shapes.insert(needs);
        }
    }
    outcome.shapes_with_a_host = std::ssize(shapes);
    for (std::size_t type = 0; type < bought.size(); ++type)
        outcome.cost += rules.node_types[type].price.value_or(0) * static_cast<double>(bought[type]);
    return outcome;
}

class ExactSolver {
public:
    ExactSolver(const Rules& rules, const Snapshot& snapshot)
        : rules_(rules), snapshot_(snapshot), rows_(rows_of(snapshot)), bought_(rules.node_types.size()) {
        std::set<Counts> reachable{Counts(rows_.size())};
        for (const Node& node : snapshot.nodes) reachable = with_host(reachable, node.available);
        buy_from(0, reachable);
    }

    Outcome best;

private:
    // NOLINTNEXTLINE(misc-no-recursion): no deeper than there are rows
    void fill(Resources room, Counts served, std::size_t row, std::set<Counts>& reachable) const {
        if (row == rows_.size()) {
            reachable.insert(served);
            return;
        }
        const bool apart = row >= snapshot_.demand.size() &&
                           snapshot_.gangs[row - snapshot_.demand.size()].strategy == Strategy::strict_spread;
        const Resources& needs = rows_[row].request.resources;
        const std::int64_t most = apart ? std::min(served[row] + 1, rows_[row].count) : rows_[row].count;
        for (; served[row] < most && holds(room, needs); ++served[row]) {
            if (row + 1 < rows_.size()) fill(room, served, row + 1, reachable);
            for (const auto& [name, amount] : needs) room[name] -= amount;
        }
        fill(room, served, row + 1, reachable);
    }

    /// Leaves out the counts that another matches or beats in every row.
    std::set<Counts> with_host(const std::set<Counts>& before, const Resources& room) const {
        std::set<Counts> all;
        for (const Counts& served : before) fill(room, served, 0, all);
        std::set<Counts> kept;
        for (auto served = all.rbegin(); served != all.rend(); ++served) {
            const auto beats = [&](const Counts& other) {
                return std::ranges::equal(other, *served, std::greater_equal{});
            };
            if (std::ranges::none_of(kept, beats)) kept.insert(*served);
        }
        return kept;
    }

    bool within_limits() const {
        std::int64_t workers = 0;
        Sum cpus = 0;
        double cost = 0;
        for (std::size_t index = 0; index < bought_.size(); ++index) {
            const NodeType& type = rules_.node_types[index];
            const std::int64_t hosts = bought_[index] + std::ranges::count(snapshot_.nodes, type.name, &Node::type);
            if (hosts > type.max_workers) return false;
            workers += hosts;
            cpus += Sum{hosts} * amount_of(type.resources, "CPU");
            cost += type.price.value_or(0) * static_cast<double>(hosts);
        }
        const auto cap = rules_.limits.resources.find("CPU");
        return workers <= rules_.max_workers && (cap == rules_.limits.resources.end() || cpus <= cap->second) &&
               cost <= rules_.limits.cost_per_hour.value_or(cost) + 1e-9;
    }

    // NOLINTNEXTLINE(misc-no-recursion): no deeper than the limits allow hosts
    void buy_from(std::size_t first_type, const std::set<Counts>& reachable) {
        for (const Counts& served : reachable) {
            const Outcome outcome = outcome_for(served, bought_, rules_, snapshot_);
            // No host is bought to stand empty.
            if (outcome.requests + outcome.bundles < std::reduce(bought_.begin(), bought_.end())) continue;
            if (outcome.served() > best.served() || (outcome.served() == best.served() && outcome.cost < best.cost))
                best = outcome;
        }
        for (std::size_t type = first_type; type < bought_.size(); ++type) {
            ++bought_[type];
            if (within_limits()) buy_from(type, with_host(reachable, rules_.node_types[type].resources));
            --bought_[type];
        }
    }

    const Rules& rules_;
    const Snapshot& snapshot_;
    std::vector<Demand> rows_;
    Counts bought_;
};

}  // namespace

Outcome best_outcome(const Rules& rules, const Snapshot& snapshot) {
    return ExactSolver(rules, snapshot).best;
}

Outcome outcome_of(const Plan& plan, const Rules& rules, const Snapshot& snapshot) {
    Counts served;
    for (const Demand& row : rows_of(snapshot)) served.push_back(row.count);
    for (const Unmet& unmet : plan.unmet) {
        const bool gang = unmet.work.kind == WorkRef::Kind::gang;
        served[unmet.work.index + (gang ? snapshot.demand.size() : 0)] -= unmet.count;
    }
    Counts bought(rules.node_types.size());
    for (const Launch& launch : plan.launch) bought[launch.type] += launch.count;
    return outcome_for(served, bought, rules, snapshot);
}

}  // namespace trimtab::test
