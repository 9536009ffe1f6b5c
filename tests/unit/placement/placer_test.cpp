// The placer and the hybrid policy, rule by rule.
#include "planner/placement/placer.hpp"

#include <gmock/gmock.h>

#include "tests/unit/placement/bench.hpp"

namespace trimtab::planner {
namespace {

using testing::ElementsAre;

const std::vector<Node> unsorted_three{node("c", cpus(4)), node("a", cpus(4)), node("b", cpus(4))};

TEST(Hybrid, PacksToTheThresholdAndThenLevels) {
    EXPECT_EQ(Bench(unsorted_three).place({cpus(1)}, 13), "a a b b c c a b c a b c full>a");
    EXPECT_EQ(Bench(unsorted_three, Value::table({{"threshold", 1.0}})).place({cpus(1)}, 5), "a a a a b");
    EXPECT_EQ(Bench(unsorted_three, Value::table({{"threshold", 0.0}})).place({cpus(1)}, 5), "a b c a b");
}

TEST(Hybrid, LoadIsTheFullestOfCpuMemoryAndObjectStore) {
    for (const std::string resource : {"memory", "object_store_memory", "GPU", "licence"}) {
        const Resources total{{"CPU", units(4)}, {resource, units(4)}};
        Bench bench({node("a", total, {{resource, units(3)}}), node("b", total)});
        EXPECT_EQ(bench.place({cpus(1)}), resource.ends_with("memory") ? "b" : "a") << resource;
    }
}

TEST(Hybrid, ThePreferredNodeWinsWhileItsScoreIsTheBest) {
    EXPECT_EQ(Bench(unsorted_three).place({cpus(1)}, 8, "b"), "b b a a c c b a");
}

TEST(Hybrid, DrawsEvenlyAmongTheTopKAndRepeatsWithItsSeed) {
    std::vector<Node> nodes;
    for (char id = 'a'; id <= 'j'; ++id) nodes.push_back(node({id}, cpus(10'000)));
    const auto draws = [&](const Value& settings, std::uint64_t seed) {
        return Bench(nodes, settings, seed).place({cpus(1)}, 600);
    };
    const Value by_fraction = Value::table({{"top_k_fraction", 0.39}, {"top_k_absolute", 2}});
    const std::string drawn = draws(by_fraction, 1);
    for (const char id : {'a', 'b', 'c'}) EXPECT_NEAR(static_cast<double>(std::ranges::count(drawn, id)), 200, 50);
    EXPECT_EQ(drawn.find_first_not_of("abc "), std::string::npos);
    EXPECT_EQ(drawn, draws(by_fraction, 1));
    EXPECT_NE(drawn, draws(by_fraction, 2));
    EXPECT_EQ(drawn, draws(Value::table({{"top_k_fraction", 0.1}, {"top_k_absolute", 3}}), 1));
}

TEST(Hybrid, CpuWorkGoesToGpuNodesLastUnlessToldOtherwise) {
    const std::vector<Node> nodes{node("a", {{"CPU", units(2)}, {"GPU", one}}), node("b", cpus(2))};
    EXPECT_EQ(Bench(nodes).place({cpus(1)}, 4, "a"), "b b a a");
    EXPECT_EQ(Bench(nodes, Value::table({{"avoid_gpu_nodes", false}})).place({cpus(1)}, 4), "a b a b");
}

TEST(Hybrid, GpuWorkTakesTheTightestNodeWhateverIsPreferred) {
    Bench bench({node("a", gpus(4)), node("b", gpus(4), gpus(2)), node("c", gpus(2))},
                Value::table({{"top_k_absolute", 3}}));
    EXPECT_EQ(bench.place({gpus(1)}, 3, "a"), "b:0 b:1 c:0");
    EXPECT_EQ(bench.place({gpus(3)}), "a:0,1,2");
    EXPECT_EQ(bench.place({gpus(2)}), "full>a");
}

TEST(Hybrid, AShareTakesTheFullestDeviceThatFits) {
    Node shared = node("a", gpus(3), gpus(1.1));
    shared.gpus_free = {one, units(0.6), units(0.3)};
    Bench bench({shared});
    EXPECT_EQ(bench.place({gpus(0.3)}, 2), "a:2 a:1");
    EXPECT_EQ(bench.place({gpus(0.6)}, 2), "a:0 full>a");
}

TEST(Hybrid, WaitsForTheLeastLoadedFeasibleNode) {
    Bench bench({node("a", cpus(4), cpus(4)), node("b", cpus(4), cpus(3)), node("c", cpus(1))});
    EXPECT_EQ(bench.place({cpus(2)}), "full>b");
    EXPECT_EQ(bench.place({cpus(5)}), "infeasible");
    EXPECT_EQ(bench.place({{{"licence", one}}}), "infeasible");
}

TEST(Placer, AnAvailableSelectorBeatsAnEarlierOneThatIsFull) {
    Bench bench(
        {node("a", cpus(1), {}, {{"zone", "west"}}), node("b", cpus(1), {}, {{"zone", "east"}}), node("c", cpus(1))});
    EXPECT_EQ(bench.place({cpus(1), {zone("north"), zone("east"), zone("west")}}, 3), "b a full>b");
    EXPECT_EQ(bench.place({cpus(1), {zone("north")}}), "infeasible");
    EXPECT_EQ(bench.place({cpus(1), {{{.key = "zone", .values = {"west"}, .negated = true}}}}), "c");
}

TEST(Placer, OnlyRunningNodesTakeWork) {
    std::vector<Node> nodes{node("a", cpus(8)), node("b", cpus(8)), node("c", cpus(8)), node("d", cpus(1))};
    nodes[0].state = Node::State::queued;
    nodes[1].state = Node::State::starting;
    nodes[2].state = Node::State::draining;
    Bench bench(nodes);
    EXPECT_EQ(bench.place({cpus(1)}, 1, "b"), "d");
    EXPECT_EQ(bench.place({cpus(1)}, 1, "c"), "full>d");
    EXPECT_EQ(bench.place({cpus(2)}), "infeasible");
    EXPECT_EQ(Bench({}).place({}), "infeasible");
}

TEST(Placer, KeepsItsBooksWhileNodesComeAndGo) {
    Bench bench({node("m", gpus(2))});
    const Placer::ShapeRef share = bench.placer.intern({gpus(0.75)});
    const Decision first = bench.placer.place(*share);
    const Decision second = bench.placer.place(*share);

    const NodeNumber added = bench.placer.add(node("a", gpus(1)));
    EXPECT_EQ(bench.place({gpus(0.75)}, 2), "a:0 full>m");
    bench.placer.remove(added);
    bench.placer.release(*share, second);
    EXPECT_THAT(bench.placer.node(first.node).gpus_free, ElementsAre(units(0.25), one));
    EXPECT_TRUE(bench.placer.fits(*share, first.node));

    bench.placer.drain(first.node);
    EXPECT_EQ(bench.place({gpus(0.75)}), "infeasible");
    bench.placer.release(*share, first);
    EXPECT_EQ(bench.placer.node(first.node).available, gpus(2));
}

TEST(Placer, AReleaseAfterItsNodeLeftDoesNotCreditANamesake) {
    Bench bench({node("a", cpus(1))});
    bench.place({cpus(1)});
    const Decision old = bench.last;
    bench.placer.remove(old.node);
    bench.placer.add(node("a", cpus(1)));
    EXPECT_EQ(bench.place({cpus(1)}), "a");
    bench.placer.release(*bench.placer.intern({cpus(1)}), old);
    EXPECT_EQ(bench.place({cpus(1)}), "full>a");
}

TEST(Placer, ATinyCacheChangesNoDecision) {
    Bench roomy(unsorted_three);
    Bench cramped(unsorted_three, Value::table(), 0, 0);
    for (int index = 0; index < 60; ++index) {
        const std::string implicit = "node:__internal_implicit_resource_" + std::to_string(index % 7);
        const Request request{{{"CPU", units(0.1 + 0.01 * (index % 11))}, {implicit, units(0.5)}}};
        ASSERT_EQ(cramped.place(request), roomy.place(request)) << index;
    }
    EXPECT_EQ(cramped.last.outcome, Decision::Outcome::full);
}

struct Silent : Policy {
    void place(Placement& /*placement*/) override {}
};

TEST(Placer, QueuesOnTheFirstFeasibleNodeIfThePolicyNamesNone) {
    Placer placer({.component = detail::component<detail::PolicyBinding, Silent>("policy", "silent", "")}, {});
    placer.add(node("a", cpus(1)));
    const NodeNumber large = placer.add(node("b", cpus(4)));
    const Decision decision = placer.place(*placer.intern({cpus(2)}));
    EXPECT_EQ(decision.outcome, Decision::Outcome::full);
    EXPECT_EQ(decision.node, large);
}

TEST(Hybrid, ACountedCallLevelsATrillionRequests) {
    const std::vector<Node> nodes{node("a", {{"memory", 1'000'000'000'000}}),
                                  node("b", {{"memory", 3'000'000'000'000}}),
                                  node("c", {{"memory", 1'000'000'000'000}})};
    NodeTable table({&nodes[0], &nodes[1], &nodes[2]});
    PolicyCaller policy(Bench::hybrid(Value::table({{"threshold", 0.1}})), {});
    const std::vector<Need> needs = table.needs({{"memory", 1}});
    const std::vector<std::uint8_t> eligible{1, 1, 0};
    std::map<std::uint32_t, std::int64_t> counts;
    for (const auto& pick : policy.ask(table, {.needs = needs, .eligible = eligible, .count = max_count})) {
        counts[pick.node] = pick.count;
    }
    EXPECT_THAT(counts, ElementsAre(testing::Pair(0, max_count / 4), testing::Pair(1, max_count / 4 * 3)));
}

class PlaceCommand : public testing::Test {
protected:
    test::Finished place(std::string_view requests, const std::string& format) const {
        const std::string snapshot =
            R"({"nodes": [{"id": "a", "total": {"CPU": 2}}, {"id": "g", "total": {"GPU": 2}}]})";
        return test::run_trimtab({"place", "--config", folder_.write("c.toml", ""), "--snapshot",
                                  folder_.write("s.json", snapshot), "--requests", folder_.write("r.jsonl", requests),
                                  "--format", format});
    }

    static constexpr std::string_view four = R"({"resources": {"CPU": 2}, "preferred": "gone"}
{"resources": {"GPU": 2}}
{"resources": {"CPU": 1}}
{"resources": {"CPU": 3}}
)";

private:
    test::TempFolder folder_;
};

TEST_F(PlaceCommand, GivesNodesDevicesAndReasonsAsJson) {
    std::string json = place(four, "json").out;
    std::erase_if(json, isspace);
    EXPECT_THAT(json, testing::StartsWith(R"({"place_seconds":)"));
    EXPECT_THAT(json, testing::EndsWith(R"("placements":[{"gpus":[],"node":"a"},{"gpus":[0,1],"node":"g"},)"
                                        R"({"node":null,"queue_on":"a","reason":"full"},)"
                                        R"({"node":null,"reason":"infeasible"}]})"));
}

TEST_F(PlaceCommand, ShowsATable) {
    const std::string table = place(four, "table").out;
    EXPECT_THAT(table, testing::ContainsRegex("2 +\\{GPU: 2\\} +g +0,1"));
    EXPECT_THAT(table, testing::HasSubstr("full; would wait for a"));
    EXPECT_THAT(table, testing::EndsWith("2 placed, 1 full, 1 infeasible\n"));
}

TEST_F(PlaceCommand, TakesGangsAndAffinities) {
    constexpr std::string_view lines =
        R"({"bundles": [{"resources": {"CPU": 1}}, {"resources": {"GPU": 1}, "count": 2}]}
{"strategy": "strict_pack", "bundles": [{"resources": {"CPU": 1}, "count": 2}]}
{"strategy": "STRICT_SPREAD", "bundles": [{"resources": {"CPU": 1}, "count": 2}]}
{"resources": {"CPU": 1}, "affinity": {"node": "g"}}
{"resources": {"CPU": 1}, "affinity": {"node": "g", "soft": true}}
)";
    std::string json = place(lines, "json").out;
    std::erase_if(json, isspace);
    EXPECT_THAT(json, testing::EndsWith(
                          R"([{"bundles":[{"gpus":[],"node":"a"},{"gpus":[0],"node":"g"},{"gpus":[1],"node":"g"}]},)"
                          R"({"bundles":null,"reason":"full"},{"bundles":null,"reason":"infeasible"},)"
                          R"({"node":null,"reason":"infeasible"},{"gpus":[],"node":"a"}]})"));
    const std::string table = place(lines, "table").out;
    EXPECT_THAT(table, testing::ContainsRegex("1.3 +\\{GPU: 1\\} +g +1"));
    EXPECT_THAT(table, testing::EndsWith("2 placed, 1 full, 2 infeasible\n"));
}

TEST_F(PlaceCommand, ReadsAFileAsWindowsSavesIt) {
    EXPECT_EQ(place("\xEF\xBB\xBF{\"resources\": {\"CPU\": 2}}\r\n\r\n{\"resources\": {\"CPU\": 1}}", "table").out,
              place("{\"resources\": {\"CPU\": 2}}\n{\"resources\": {\"CPU\": 1}}\n", "table").out);
}

TEST_F(PlaceCommand, NamesTheLineOfABadRequestAndPlacesNothing) {
    for (const std::string bad :
         {R"({"resources": {"CPU": -1}})", R"({"resources": {}, "prefered": "a"})", "{", "[]",
          R"({"strategy": "PACK"})", R"({"strategy": "TIGHT", "bundles": []})",
          R"({"bundles": [{"resources": {}, "count": 100001}]})", R"({"bundles": [], "resources": {}})",
          R"({"resources": {}, "affinity": {}})", R"({"resources": {}, "affinity": {"node": "a", "spill": true}})"}) {
        const test::Finished finished = place("{\"resources\": {\"CPU\": 1}}\n\n" + bad + "\n", "json");
        EXPECT_EQ(finished.status, 2) << bad;
        EXPECT_THAT(finished.err, testing::HasSubstr("r.jsonl:3"));
        EXPECT_EQ(finished.out, "");
    }
}

}  // namespace
}  // namespace trimtab::planner
