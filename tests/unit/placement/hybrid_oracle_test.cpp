// On random clusters, hybrid agrees with a plain sort of all nodes, one request at a time and in counted calls.
#include <gtest/gtest.h>

#include <random>

#include "host/placement/policy_caller.hpp"
#include "tests/support/support.hpp"

namespace trimtab::host {
namespace {

struct Case {
    explicit Case(std::uint64_t seed) : random(seed) {
        for (std::int64_t left = 1 + below(12); left > 0; --left) {
            Node& node = nodes.emplace_back(Node{.id = std::to_string(100 + left)});
            for (const char* resource : {"CPU", "memory", "GPU", "licence"}) {
                const std::int64_t total = resource[0] == 'G' ? below(2) * (1 + below(4)) : 4 << below(3);
                node.total[resource] = total * one;
                node.available[resource] = (total - below(2) * below(total + 1)) * one;
            }
            eligible.push_back(left == 1 || below(5) > 0 ? 1 : 0);
        }
        for (const char* resource : {"CPU", "memory", "licence"}) request[resource] = below(4) * one / 2;
        if (below(3) == 0) request["GPU"] = std::array{3 * one / 10, one, 2 * one}.at(below(3));
        threshold = static_cast<double>(below(5)) / 4;
        avoid_gpu_nodes = below(2) == 0;
        question.count = 1 + below(60);
        if (below(3) == 0) question.max_per_node = 1 + below(4);
        if (below(2) == 0) question.preferred = static_cast<std::uint32_t>(below(std::ssize(nodes)));
    }

    std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random() % limit); }

    NodeTable table() const {
        std::vector<const Node*> pointers;
        for (const Node& node : nodes) pointers.push_back(&node);
        return NodeTable(pointers);
    }

    /// The rule, written as a sort key.
    std::tuple<bool, double, bool, std::uint32_t> key(const Nodes& table, std::uint32_t node) const {
        if (request.contains("GPU")) return {false, table.available(column::gpu)[node], false, node};
        double load = 0;
        for (const std::uint32_t index : {column::cpu, column::memory}) {
            const Amount total = table.total(index)[node];
            load = std::max(load, to_units(total - table.available(index)[node]) / to_units(total));
        }
        return {avoid_gpu_nodes && table.total(column::gpu)[node] > 0, load < threshold ? 0 : load,
                node != question.preferred, node};
    }

    std::uint32_t oracle(const Nodes& table, std::span<const Need> needs, std::span<const std::uint8_t> open) const {
        std::vector<decltype(key(table, 0))> keys;
        for (std::uint32_t node = 0; node < table.size(); ++node) {
            if (open[node] != 0 && table.has_room(node, needs)) keys.push_back(key(table, node));
        }
        std::ranges::sort(keys);
        return keys.empty() ? no_index : std::get<3>(keys.front());
    }

    std::mt19937_64 random;
    std::vector<Node> nodes;
    std::vector<std::uint8_t> eligible;
    Resources request;
    double threshold = 0;
    bool avoid_gpu_nodes = false;
    PolicyQuestion question;
};

TEST(HybridOracle, SingleAndCountedCallsChooseAsAPlainSortDoes) {
    Blueprint hybrid = test::default_plugin("policy", "hybrid", Value::table({{"top_k_fraction", 0.0}}));
    for (std::uint64_t seed = 0; seed < 1500; ++seed) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        Case random(seed);
        hybrid.settings.set("threshold", random.threshold);
        hybrid.settings.set("avoid_gpu_nodes", random.avoid_gpu_nodes);
        PolicyCaller policy(hybrid, {});
        NodeTable table = random.table();
        const std::vector<Need> needs = table.needs(random.request);
        random.question.needs = needs;
        random.question.eligible = random.eligible;

        std::vector<std::int64_t> counted(table.size());
        for (const trimtab_pick& pick : policy.ask(table, random.question)) counted[pick.node] = pick.count;

        std::vector<std::int64_t> one_by_one(table.size());
        std::vector<std::uint8_t> open = random.eligible;
        for (std::int64_t left = random.question.count; left > 0 && std::ranges::count(open, 1) > 0; --left) {
            const std::uint32_t expected = random.oracle(table.columns(), needs, open);
            const auto picks =
                policy.ask(table, {.needs = needs, .eligible = open, .preferred = random.question.preferred});
            ASSERT_EQ(picks.empty() ? no_index : picks.front().node, expected);
            if (picks.empty()) break;
            table.take(expected, needs, 1);
            if (++one_by_one[expected] == random.question.max_per_node) open[expected] = 0;
        }
        ASSERT_EQ(counted, one_by_one);
    }
}

}  // namespace
}  // namespace trimtab::host
