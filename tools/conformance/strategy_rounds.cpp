#include "tools/conformance/strategy_rounds.hpp"

#include <array>
#include <random>

namespace trimtab::tools {
namespace {

class MadeUpFleet {
public:
    MadeUpFleet(const Rules& rules, std::uint64_t seed) : random_(seed) {
        std::vector<NodeType> types{
            {.name = "free", .resources = {{"CPU", 2 * one}}, .price = 0, .min_workers = 1},
            {.name = "unpriced", .resources = {{"CPU", 64 * one}, {"memory", one << 40}}, .idle_timeout = 0},
            {.name = "spot",
             .resources = {{"CPU", 8 * one}},
             .labels = {{"market", "spot"}},
             .price = 0.1,
             .restartable = true},
            {.name = "gpu", .resources = {{"CPU", 8 * one}, {"GPU", 4 * one}}, .price = 4},
            {.name = "slice", .resources = {{"TPU", 4 * one}}, .price = 9, .hosts = 2}};
        for (const NodeType& type : rules.node_types) {
            std::erase_if(types, [&](const NodeType& own) { return own.name == type.name; });
            types.push_back(type);
        }
        for (NodeType& type : types) fleet_.types.push_back({std::move(type)});
        fleet_.now = 1'800'000'000;
        fleet_.nodes = {{.id = "head", .head = true}, {.id = "added-by-hand", .total = {{"CPU", one}}}};
    }

    Round next() {
        const Seconds step = one_of<Seconds>({0, 0.05, 1, 10, 60, 600, 3 * 3600, 17 * 3600});
        fleet_.now += step;
        for (FleetNode& node : fleet_.nodes) {
            node.age += step;
            if (node.state == State::running && node.work.empty()) node.idle += step;
        }
        for (std::size_t events = below(5); events > 0; --events) change_a_worker();
        if (below(2) == 0) buy(below(fleet_.types.size()));
        if (below(8) == 0) fail(fleet_.types[below(fleet_.types.size())]);
        count_up();
        return {fleet_, waiting(), std::exchange(changes_, {})};
    }

private:
    using State = FleetNode::State;
    using Kind = FleetChange::Kind;

    std::size_t below(std::size_t limit) { return random_() % limit; }

    template <class Item>
    Item one_of(std::initializer_list<Item> items) {
        return std::data(items)[below(items.size())];
    }

    FleetChange& tell(Kind kind, const FleetNode& node) {
        const std::string& type = fleet_.types[*node.type].node_type.name;
        return changes_.emplace_back(FleetChange{kind, fleet_.now, node.worker, type, "", node.age});
    }

    void buy(std::size_t index) {
        constexpr std::int64_t largest_slice = 16;
        const NodeType& type = fleet_.types[index].node_type;
        if (type.hosts > largest_slice) return;
        const std::string slice = type.hosts > 1 ? "slice-" + std::to_string(workers_) : "";
        for (std::int64_t host = 0; host < type.hosts; ++host) {
            fleet_.nodes.push_back({.worker = ++workers_,
                                    .type = index,
                                    .slice = slice,
                                    .zone = one_of({"", "east", "west"}),
                                    .state = State::queued,
                                    .can_cordon = below(2) == 0,
                                    .price = type.price,
                                    .total = type.resources,
                                    .available = type.resources,
                                    .labels = type.labels});
        }
    }

    void fail(FleetType& type) {
        type.failure = {.kind = FailureKind::capacity, .message = "sold out", .node_type = type.node_type.name};
        changes_.push_back({Kind::failed, fleet_.now, 0, type.node_type.name, type.failure->message});
    }

    void change_a_worker() {
        FleetNode& node = fleet_.nodes[below(fleet_.nodes.size())];
        if (node.worker == 0) return;
        if (node.state == State::queued) {
            node.state = State::starting;
            tell(Kind::launched, node);
        } else if (node.state == State::starting) {
            node.state = State::running;
            node.id = "node-" + std::to_string(node.worker);
            fleet_.types[*node.type].boot_time = one_of<Seconds>({0.5, 45, 600});
            tell(Kind::joined, node);
        } else if (node.state == State::draining) {
            const std::int64_t gone = tell(Kind::removed, node).worker;
            std::erase_if(fleet_.nodes, [&](const FleetNode& other) { return other.worker == gone; });
        } else if (below(3) != 0) {
            start_or_end_work(node);
        } else {
            const Kind kind = one_of({Kind::interrupted, Kind::replaced, Kind::not_replaced, Kind::quoted});
            if (kind == Kind::interrupted || kind == Kind::replaced) node.state = State::draining;
            node.being_replaced = kind == Kind::replaced;
            tell(kind, node);
        }
    }

    void start_or_end_work(FleetNode& node) {
        node.idle = 0;
        node.available = node.total;
        if (!node.work.empty()) {
            tell(Kind::work_ended, node).work = std::exchange(node.work, {})->front();
            return;
        }
        RunningWork work{.kind = one_of({RunningWork::Kind::task, RunningWork::Kind::actor, RunningWork::Kind::bundle}),
                         .id = "work-" + std::to_string(random_()),
                         .restartable = below(2) == 0};
        const auto share = one_of<Amount>({1, 2, 8});
        for (auto& [name, amount] : *node.available) amount -= work.demand.request.resources[name] = amount / share;
        node.work = {work};
        tell(Kind::work_started, node).work = work;
    }

    /// Now and then, the limits leave no room.
    void count_up() {
        const bool full = below(6) == 0;
        fleet_.worker_room = full ? 0 : unlimited;
        fleet_.cost_room = full ? 0 : FleetView().cost_room;
        fleet_.cost_per_hour = 0;
        for (FleetType& type : fleet_.types) {
            type.hosts = 0;
            type.room = fleet_.worker_room;
        }
        for (const FleetNode& node : fleet_.nodes) {
            fleet_.cost_per_hour += node.price.value_or(0);
            if (node.type && node.state != State::draining) ++fleet_.types[*node.type].hosts;
        }
    }

    /// The last shapes are a request for nothing, one that no type can hold, and a gang.
    std::vector<WaitingWork> waiting() {
        const std::array<Request, 6> shapes{
            Request{{{"CPU", one}}},
            Request{{{"CPU", one}, {"GPU", one / 2}}},
            Request{{{"CPU", 2 * one}}, {{{.key = "market", .values = {"spot"}, .negated = true}}, {}}},
            Request{},
            Request{{{"unheard-of", one}}},
            Request{{{"TPU", 4 * one}}}};
        std::vector<WaitingWork> rows;
        for (std::size_t shape = 0; shape < shapes.size(); ++shape) {
            if (below(2) == 0) {
                waiting_since_.erase(shape);
                continue;
            }
            const bool gang = shape + 1 == shapes.size();
            const std::int64_t count = gang ? 1 : one_of<std::int64_t>({1, 3, 40, 1'000'000});
            rows.push_back({.id = shape + 1,
                            .gang = gang,
                            .requests = {{shapes.at(shape), gang ? 2 : count}},
                            .count = count,
                            .tasks = gang ? 0 : one_of<std::int64_t>({0, count / 2, count}),
                            .age = fleet_.now - waiting_since_.try_emplace(shape, fleet_.now).first->second});
        }
        return rows;
    }

    std::mt19937_64 random_;
    FleetView fleet_;
    std::vector<FleetChange> changes_;
    std::map<std::size_t, Seconds> waiting_since_;
    std::int64_t workers_ = 0;
};

}  // namespace

std::vector<Round> varied_rounds(const Rules& rules, std::uint64_t seed) {
    MadeUpFleet fleet(rules, seed);
    std::vector<Round> rounds(150);
    std::ranges::generate(rounds, [&] { return fleet.next(); });
    return rounds;
}

}  // namespace trimtab::tools
