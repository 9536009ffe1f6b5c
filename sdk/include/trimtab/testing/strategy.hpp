#pragma once

#include <utility>

#include "trimtab/strategy.hpp"
#include "trimtab/testing/bench.hpp"

namespace trimtab::testing {

/// Equal tasks that have waited for `age`.
inline WaitingWork waiting_tasks(const Resources& request, std::int64_t count, Seconds age = 0) {
    std::uint64_t id = 1;
    for (const auto& [name, amount] : request) {
        id = (id * 31 + std::hash<std::string>()(name)) * 31 + static_cast<std::uint64_t>(amount);
    }
    return {.id = id, .requests = {Demand{{request, {}}, count}}, .count = count, .tasks = count, .age = age};
}

/// Adds a running worker of one of the fleet's types, with that much in use. The reference lasts until the next.
inline FleetNode& add_worker(FleetView& fleet, std::size_t type, const Resources& used = {}) {
    constexpr Seconds default_idle_timeout = 300;
    const NodeType& node_type = fleet.types.at(type).node_type;
    FleetNode& node = fleet.nodes.emplace_back();
    node.worker = std::ssize(fleet.nodes);
    node.type = type;
    node.id = "node-" + std::to_string(node.worker);
    node.price = node_type.price;
    node.idle_timeout = node_type.idle_timeout.value_or(default_idle_timeout);
    node.written_timeout = node_type.idle_timeout.has_value();
    node.labels = node_type.labels;
    node.total = node.available = node_type.resources;
    for (const auto& [name, amount] : used) node.available->at(name) -= amount;
    if (!used.empty()) {
        node.work->push_back({.demand = {{used, {}}}, .restartable = node_type.restartable, .inferred = true});
    }
    ++fleet.types[type].hosts;
    fleet.cost_per_hour += node.price.value_or(0);
    return node;
}

class StrategyBench : public Bench {
public:
    explicit StrategyBench(const std::filesystem::path& file, const Options& options = {})
        : Bench(file, "strategy", options), file_(file), options_(options) {}

    /// All work is admitted, and each node keeps its idle timeout.
    static Advice starting_advice(const Round& round) {
        Advice advice;
        for (const WaitingWork& work : round.waiting) advice.admit.push_back(work.count);
        for (const FleetNode& node : round.fleet.nodes) advice.idle_timeout.push_back(node.idle_timeout);
        advice.cordon.resize(round.fleet.nodes.size());
        return advice;
    }

    /// One round, at the time on the bench's clock. `trimtab check` tests whether the advice keeps the rules.
    Advice advise(const Round& round = {}) { return advise(round, starting_advice(round)); }

    /// The same, with `advice` as earlier strategies have left it.
    Advice advise(Round round, Advice advice) {
        const std::size_t nodes = round.fleet.nodes.size();
        if (advice.admit.size() != round.waiting.size() || advice.idle_timeout.size() != nodes ||
            advice.cordon.size() != nodes) {
            throw std::logic_error("the advice is not in step with the round: begin with starting_advice");
        }
        round.fleet.now = now();
        if (!std::exchange(up_to_date_, false)) {
            round.changes.insert(round.changes.begin(), {.kind = FleetChange::Kind::lost, .time = now()});
            if (round.saved.empty()) round.saved = saved_;
        }
        detail::Arena arena;
        trimtab_advise_call question = detail::lend(arena, round);
        detail::answer_into(advice, question);
        call(table<trimtab_strategy>(TRIMTAB_STRATEGY_TABLE).advise, &question);
        up_to_date_ = true;
        if (advice.save) saved_ = *advice.save;
        return advice;
    }

    /// Sets the clock, in seconds since the Unix epoch: to an advice's `next_call`, for example.
    void advance_to(Seconds time) { advance(time - now()); }

    /// What the strategy last saved.
    const std::string& saved() const { return saved_; }

    /// A new instance, as after a restart: it has the same settings and time, and gets the saved state.
    StrategyBench restarted() { return {file_, options_, saved_, now()}; }

private:
    StrategyBench(const std::filesystem::path& file, const Options& options, std::string saved, Seconds time)
        : StrategyBench(file, options) {
        saved_ = std::move(saved);
        advance_to(time);
    }

    std::filesystem::path file_;
    Options options_;
    std::string saved_;
    bool up_to_date_ = false;
};

}  // namespace trimtab::testing
