#include "planner/rationing/allocation.hpp"

#include <cmath>
#include <numeric>

#include "host/model/money.hpp"
#include "planner/rationing/best_packing.hpp"
#include "planner/rationing/integer_program.hpp"

namespace trimtab::planner {
namespace {

using Branching = IntegerProgram::Branching;

/// Whole hosts cannot use what is left of a limit past a multiple of all their sizes, and fractions of them could.
double usable_part(const Budget::SharedLimit& limit, const std::map<std::uint32_t, double>& types) {
    std::int64_t step = 0;
    for (const auto& [type, cost] : types) {
        const double amount = limit.per_unit[type];
        if (amount != std::floor(amount) || amount > 0x1p62) return limit.left + money_tolerance;
        step = std::gcd(step, static_cast<std::int64_t>(amount));
    }
    const auto size = static_cast<double>(std::max<std::int64_t>(step, 1));
    return std::floor(limit.left / size + money_tolerance) * size;
}

/// The variables are how many of each are served or bought: gangs, units, requests, and hosts with some packing.
class Allocator {
public:
    Allocator(const Problem& problem, const SmallProblem& small, const Budget& budget)
        : problem_(problem), small_(small), known_(small.hosts.size()) {
        // What is served of a kind is at most what the packings hold, and those are at most as many as the hosts.
        for (std::size_t kind = 0; kind < small.kinds.size(); ++kind) program_.add_row(0);
        for (const SmallProblem::Hosts& hosts : small.hosts) program_.add_row(static_cast<double>(hosts.count));
        add_work();
        add_units(budget);
        add_starved();
    }

    Allocation solve() {
        for (const std::size_t column : starved_) program_.set_cost(column, -1);
        maximise();
        for (const std::size_t column : gangs_) program_.set_cost(column, -1);
        maximise();
        for (std::size_t group = 0; gangs_.size() > 1 && group < gangs_.size(); ++group) {
            double bundles = 0;
            for (const Demand& row : problem_.snapshot.gangs[small_.gangs[group].indices.front()].bundles)
                bundles += static_cast<double>(row.count);
            program_.set_cost(gangs_[group], -std::min(bundles, 1e6));
        }
        maximise();
        for (const auto& [kind, column] : requests_) program_.set_cost(column, -1);
        maximise();
        minimise_cost();
        return allocation();
    }

private:
    struct Pattern {
        std::size_t hosts = 0;
        Packing packing;
        std::size_t column = 0;
    };

    /// Items, each with how many of it are to be served.
    using Queue = std::deque<std::pair<std::uint32_t, std::int64_t>>;

    std::uint32_t row_of_hosts(std::size_t hosts) const {
        return static_cast<std::uint32_t>(small_.kinds.size() + hosts);
    }

    std::size_t add_bounded(Branching branching, double most) {
        return program_.add_column(branching, {{program_.add_row(most), 1}});
    }

    void add_work() {
        for (const SmallProblem::Gangs& gangs : small_.gangs) {
            gangs_.push_back(add_bounded(Branching::first, static_cast<double>(gangs.indices.size())));
            for (const auto& [kind, count] : gangs.bundles)
                program_.add_entry(gangs_.back(), {kind, static_cast<double>(count)});
        }
        for (std::uint32_t kind = 0; kind < small_.kinds.size(); ++kind) {
            if (small_.kinds[kind].requests == 0) continue;
            requests_[kind] = add_bounded(Branching::last, static_cast<double>(small_.kinds[kind].requests));
            program_.add_entry(requests_[kind], {kind, 1});
        }
    }

    void add_units(const Budget& budget) {
        for (const auto& [type, cost] : small_.types) {
            units_[type] = budget.has_own_cap(type)
                               ? add_bounded(Branching::first, static_cast<double>(budget.units(type)))
                               : program_.add_column(Branching::first);
        }
        for (std::size_t index = 0; index < small_.hosts.size(); ++index) {
            const SmallProblem::Hosts& hosts = small_.hosts[index];
            if (hosts.count > 0) continue;
            const std::int64_t per_unit = hosts.first ? 1 : problem_.offers[hosts.type].type->hosts - 1;
            program_.add_entry(units_[hosts.type], {row_of_hosts(index), -static_cast<double>(per_unit)});
        }
        for (const Budget::SharedLimit& limit : budget.shared_limits()) {
            double largest = 0;
            for (const auto& [type, column] : units_) largest = std::max(largest, limit.per_unit[type]);
            if (largest == 0) continue;
            const std::uint32_t row = program_.add_row(usable_part(limit, small_.types) / largest);
            for (const auto& [type, column] : units_) program_.add_entry(column, {row, limit.per_unit[type] / largest});
        }
    }

    void add_starved() {
        for (const std::vector<std::uint32_t>& types : small_.starved) {
            starved_.push_back(add_bounded(Branching::last, 1));
            const std::uint32_t row = program_.add_row(0);
            program_.add_entry(starved_.back(), {row, 1});
            for (const std::uint32_t type : types) program_.add_entry(units_[type], {row, -1});
        }
        if (starved_.empty() || gangs_.empty()) return;
        // A host for a gang that cannot be whole would stand empty.
        for (const SmallProblem::Hosts& hosts : small_.hosts) {
            if (hosts.count > 0 || !hosts.first) continue;
            const std::uint32_t row = program_.add_row(0);
            program_.add_entry(units_[hosts.type], {row, 1});
            for (const auto& [kind, column] : requests_) {
                if (hosts.shapes[kind] != no_index) program_.add_entry(column, {row, -1});
            }
            for (std::size_t group = 0; group < gangs_.size(); ++group) {
                for (const auto& [kind, count] : small_.gangs[group].bundles) {
                    if (hosts.shapes[kind] != no_index)
                        program_.add_entry(gangs_[group], {row, -static_cast<double>(count)});
                }
            }
        }
    }

    std::int64_t add_patterns(const LinearProgram& prices, bool feasible) {
        constexpr std::int64_t work_per_step = 30;
        std::vector<double> values;
        for (std::uint32_t kind = 0; kind < small_.kinds.size(); ++kind)
            values.push_back(std::max(prices.price(kind), 0.0));
        std::int64_t steps = 0;
        for (std::size_t hosts = 0; hosts < small_.hosts.size(); ++hosts) {
            const double cost = small_.hosts[hosts].cost * cost_scale_;
            const double to_beat = std::max(prices.price(row_of_hosts(hosts)), 0.0) + (feasible ? cost : 0);
            const BestPacking best(small_, small_.hosts[hosts], values, to_beat, known_[hosts]);
            steps += best.steps() + std::ssize(values);
            if (best.packing().empty()) continue;
            std::vector<IntegerProgram::Entry> entries{{row_of_hosts(hosts), 1}};
            for (const auto& [kind, count] : best.packing()) entries.push_back({kind, -static_cast<double>(count)});
            patterns_.push_back({hosts, best.packing(), program_.add_column(Branching::normal, entries, cost)});
        }
        return steps * work_per_step;
    }

    void maximise() {
        program_.minimise(1, std::bind_front(&Allocator::add_patterns, this));
        program_.hold_objective();
    }

    void minimise_cost() {
        double dearest = least_cost;
        for (const auto& [type, cost] : small_.types) dearest = std::max(dearest, cost);
        for (const SmallProblem::Hosts& hosts : small_.hosts) dearest = std::max(dearest, hosts.cost);
        cost_scale_ = 1 / dearest;
        for (const auto& [type, cost] : small_.types) program_.set_cost(units_[type], cost * cost_scale_);
        for (const Pattern& pattern : patterns_)
            program_.set_cost(pattern.column, small_.hosts[pattern.hosts].cost * cost_scale_);
        program_.minimise(1e-6, std::bind_front(&Allocator::add_patterns, this));
    }

    /// By kind. Earlier gangs and rows are served first.
    std::vector<Queue> served_items() const {
        std::set<std::uint32_t> served_gangs;
        for (std::size_t group = 0; group < gangs_.size(); ++group) {
            const auto& indices = small_.gangs[group].indices;
            served_gangs.insert(indices.begin(), indices.begin() + program_.value(gangs_[group]));
        }
        std::vector<Queue> queues(small_.kinds.size());
        for (std::uint32_t kind = 0; kind < queues.size(); ++kind) {
            std::int64_t requests = requests_.contains(kind) ? program_.value(requests_.at(kind)) : 0;
            const SmallProblem::Kind& own = small_.kinds[kind];
            for (std::size_t index = 0; index < own.items.size(); ++index) {
                const WorkRef work = problem_.items[own.items[index]].work;
                std::int64_t count = served_gangs.contains(work.index) ? own.left[index] : 0;
                if (work.kind == WorkRef::Kind::demand) requests -= count = std::min(requests, own.left[index]);
                if (count > 0) queues[kind].emplace_back(own.items[index], count);
            }
        }
        return queues;
    }

    /// Takes the work for up to `most` equal hosts of the pattern out of the queues.
    Purchases::Batch fill(const Pattern& pattern, std::int64_t most, std::vector<Queue>& queues) const {
        const SmallProblem::Hosts& hosts = small_.hosts[pattern.hosts];
        Purchases::Batch batch{hosts.type, most, hosts.first};
        for (const auto& [kind, room] : pattern.packing) {
            if (!queues[kind].empty())
                batch.count = std::clamp<std::int64_t>(queues[kind].front().second / room, 1, batch.count);
        }
        for (auto [kind, room] : pattern.packing) {
            for (Queue& queue = queues[kind]; room > 0 && !queue.empty(); room -= batch.holds.back().count) {
                auto& [item, left] = queue.front();
                batch.holds.push_back({item, hosts.shapes[kind], std::min(room, left)});
                left -= batch.holds.back().count * batch.count;
                if (left == 0) queue.pop_front();
            }
        }
        return batch;
    }

    Allocation allocation() {
        // Packings may have room to spare, which is best left on the hosts that cost something.
        std::ranges::stable_sort(patterns_, {}, [&](const Pattern& pattern) {
            return std::pair(small_.hosts[pattern.hosts].count == 0, small_.hosts[pattern.hosts].cost);
        });
        Allocation allocation;
        std::vector<Queue> queues = served_items();
        std::vector<std::size_t> rows_used(small_.hosts.size());
        for (const Pattern& pattern : patterns_) {
            const std::vector<std::uint32_t>& rows = small_.hosts[pattern.hosts].rows;
            for (std::int64_t left = program_.value(pattern.column); left > 0;) {
                Purchases::Batch batch = fill(pattern, rows.empty() ? left : 1, queues);
                if (batch.holds.empty()) break;
                left -= batch.count;
                if (rows.empty()) {
                    allocation.on_new_hosts.push_back(std::move(batch));
                } else if (std::size_t& next = rows_used[pattern.hosts]; next < rows.size()) {
                    for (const Held& held : batch.holds) allocation.on_rows.emplace_back(rows[next], held);
                    ++next;
                }
            }
        }
        return allocation;
    }

    const Problem& problem_;
    const SmallProblem& small_;
    IntegerProgram program_;
    // The columns.
    std::vector<std::size_t> gangs_;
    std::map<std::uint32_t, std::size_t> requests_;  ///< by kind
    std::map<std::uint32_t, std::size_t> units_;     ///< by type
    std::vector<std::size_t> starved_;
    std::vector<Pattern> patterns_;

    std::vector<BestPacking::Known> known_;  ///< by group of hosts
    double cost_scale_ = 0;                  ///< 0 until cost is the objective
};

}  // namespace

Allocation allocate(const Problem& problem, const SmallProblem& small, const Budget& budget) {
    return Allocator(problem, small, budget).solve();
}

}  // namespace trimtab::planner
