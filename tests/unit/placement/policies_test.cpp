// Spread and binpack, gangs and affinity under every policy, and that each command uses the selected one.
#include <gmock/gmock.h>

#include "host/base/json.hpp"
#include "tests/unit/placement/bench.hpp"

namespace trimtab::planner {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;
using enum Strategy;

const std::vector<Node> three{node("a", cpus(4)), node("b", cpus(4)), node("c", cpus(4))};

TEST(Spread, TakesTurnsAndSkipsFullNodes) {
    Bench bench("spread", {node("a", cpus(2)), node("b", cpus(1)), node("c", cpus(3))});
    EXPECT_EQ(bench.place({cpus(1)}, 9, "b"), "a b c a c c full>a full>b full>c");
    EXPECT_EQ(bench.place({cpus(4)}), "infeasible");
}

TEST(Spread, KeepsItsPlaceAcrossShapesAndWhileNodesComeAndGo) {
    Bench bench("spread", three);
    EXPECT_EQ(bench.place({cpus(1)}, 2), "a b");
    bench.placer.remove(bench.placer.find("b"));
    bench.placer.add(node("0", cpus(4)));
    EXPECT_EQ(bench.place({cpus(2)}, 3), "c 0 a");
}

TEST(Binpack, TakesTheNodeWithTheLeastLeftOver) {
    Bench bench("binpack", {node("a", cpus(8)), node("b", cpus(64), cpus(59)), node("c", cpus(3))});
    EXPECT_EQ(bench.place({cpus(2)}, 4, "a"), "c b b a");
    EXPECT_EQ(bench.place({cpus(7)}), "full>a");
}

TEST(Binpack, DoesNotWaitForGapsThatAreOnDifferentGpus) {
    Node scattered = node("a", gpus(4), gpus(3));
    scattered.gpus_free.assign(4, one / 4);
    Bench bench("binpack", {scattered, node("b", gpus(1), gpus(0.25))});
    EXPECT_EQ(bench.place({gpus(1)}), "full>b");
}

TEST(Binpack, WeighsResourcesAlikeWhateverTheirUnits) {
    const Resources total{{"CPU", units(10)}, {"memory", units(1e9)}};
    Bench bench("binpack", {node("a", total, {{"memory", units(1e8)}}), node("b", total, cpus(5))});
    EXPECT_EQ(bench.place({{{"CPU", one}, {"memory", one}}}), "b");
}

Placer::GangShape gang_of(Placer& placer, Strategy strategy, const std::vector<Demand>& bundles) {
    Placer::GangShape gang{strategy};
    for (const Demand& demand : bundles) gang.bundles.push_back({placer.intern(demand.request), demand.count});
    return gang;
}

/// Where each bundle went, or the reason why none did.
std::vector<std::string> place_gang(Bench& bench, Strategy strategy, const std::vector<Demand>& bundles) {
    const GangDecision decision = bench.placer.place(gang_of(bench.placer, strategy, bundles));
    if (!decision.placed()) return {std::string(name_of(decision.outcome))};
    std::vector<std::string> places;
    places.reserve(decision.bundles.size());
    for (const Decision& bundle : decision.bundles) places.push_back(bench.show(bundle));
    return places;
}

class AnyPolicy : public testing::TestWithParam<std::string> {
protected:
    static std::vector<std::string> on(const std::vector<Node>& nodes, Strategy strategy,
                                       const std::vector<Demand>& bundles) {
        Bench bench(GetParam(), nodes);
        return place_gang(bench, strategy, bundles);
    }
};

INSTANTIATE_TEST_SUITE_P(, AnyPolicy, testing::Values("hybrid", "spread", "binpack", "fragmentation"),
                         [](const auto& each) { return each.param; });

TEST_P(AnyPolicy, PlacesACountedTrillionAtOnce) {
    const std::vector<Node> nodes{node("a", {{"memory", max_count / 2}}), node("b", {{"memory", max_count / 2}})};
    NodeTable table({&nodes[0], &nodes[1]});
    PolicyCaller policy(test::default_plugin("policy", GetParam()), {});
    const std::vector<Need> needs = table.needs({{"memory", 1}});
    const std::vector<std::uint8_t> eligible{1, 1};
    std::int64_t placed = 0;
    for (const auto& pick : policy.ask(table, {.needs = needs, .eligible = eligible, .count = max_count}))
        placed += pick.count;
    EXPECT_EQ(placed, max_count);
}

TEST_P(AnyPolicy, PackedGangsUseFewNodes) {
    const std::vector<Node> nodes{node("a", cpus(2)), node("b", cpus(6)), node("c", cpus(2))};
    for (const Strategy strategy : {pack, strict_pack}) {
        EXPECT_THAT(on(nodes, strategy, {{{cpus(1)}, 2}, {{cpus(2)}, 1}}), ElementsAre("b", "b", "b"));
    }
    const auto six = on(three, pack, {{{cpus(1)}, 6}});
    EXPECT_EQ(std::set(six.begin(), six.end()).size(), 2);
    EXPECT_THAT(on(three, strict_pack, {{{cpus(1)}, 6}}), ElementsAre("infeasible"));
    EXPECT_THAT(on(three, pack, {{{cpus(3)}, 4}}), ElementsAre("infeasible"));
}

TEST_P(AnyPolicy, SpreadGangsUseManyNodes) {
    EXPECT_THAT(on(three, strict_spread, {{{cpus(1)}, 2}, {{cpus(2)}, 1}}), UnorderedElementsAre("a", "b", "c"));
    EXPECT_THAT(on(three, spread, {{{cpus(1)}, 6}}), UnorderedElementsAre("a", "a", "b", "b", "c", "c"));
    EXPECT_THAT(on(three, strict_spread, {{{cpus(1)}, 4}}), ElementsAre("infeasible"));
}

TEST_P(AnyPolicy, GangsKeepSharesOnOneDevice) {
    const std::vector<Node> nodes{node("a", gpus(2))};
    EXPECT_THAT(on(nodes, strict_pack, {{{gpus(0.4)}, 2}, {{gpus(0.6)}, 2}}), ElementsAre("a:0", "a:1", "a:0", "a:1"));
    EXPECT_THAT(on(nodes, strict_pack, {{{gpus(0.6)}, 3}}), ElementsAre("infeasible"));
}

TEST_P(AnyPolicy, AGangThatFirstFitMissesIsPlacedOrAtLeastNotInfeasible) {
    const auto tight = [](std::int64_t copies) {
        return std::vector<Demand>{
            {{cpus(5)}, copies}, {{cpus(4)}, copies}, {{cpus(3)}, 3 * copies}, {{cpus(2)}, copies}};
    };
    std::vector<Node> nodes{node("a", cpus(10)), node("b", cpus(10))};
    EXPECT_THAT(on(nodes, pack, tight(1)), testing::SizeIs(6));
    EXPECT_THAT(on(nodes, pack, {{{cpus(7)}, 2}, {{cpus(4)}, 1}}), ElementsAre("infeasible"));
    while (nodes.size() < 40) nodes.push_back(node(std::to_string(nodes.size()), cpus(10)));
    EXPECT_THAT(on(nodes, pack, tight(20)), testing::Not(ElementsAre("infeasible")));
}

TEST_P(AnyPolicy, ABundleLeavesTheOnlyNodeThatAnotherCanUse) {
    for (const std::string scarce : {"a", "b"}) {
        const std::vector<Node> nodes{node("a", cpus(4), {}, {{"zone", "a"}}), node("b", cpus(4), {}, {{"zone", "b"}})};
        for (const Strategy strategy : {pack, spread, strict_spread}) {
            EXPECT_THAT(on(nodes, strategy, {{{cpus(4)}, 1}, {{cpus(1), {zone("none"), zone(scarce)}}, 1}}),
                        ElementsAre(scarce == "a" ? "b" : "a", scarce));
        }
    }
}

TEST_P(AnyPolicy, AFailedGangLeavesNoTrace) {
    std::vector<Node> nodes;
    for (char id = 'a'; id <= 't'; ++id) nodes.push_back(node({id}, {{"CPU", units(4)}, {"GPU", one}}, cpus(1)));
    Bench tried(GetParam(), nodes);
    Bench untouched(GetParam(), nodes);
    for (const Strategy strategy : {pack, spread, strict_pack, strict_spread}) {
        EXPECT_THAT(place_gang(tried, strategy, {{{gpus(0.5)}, 2}, {{cpus(4)}, 1}}), ElementsAre("full"));
    }
    for (const NodeNumber number : tried.placer.numbers())
        EXPECT_EQ(tried.placer.node(number).available, nodes[number].available);
    EXPECT_EQ(tried.place({cpus(1)}, 30), untouched.place({cpus(1)}, 30));
    EXPECT_EQ(tried.place({gpus(0.3)}, 61), untouched.place({gpus(0.3)}, 61));
}

TEST_P(AnyPolicy, AReleasedGangMakesRoomForTheNext) {
    Bench bench(GetParam(), {node("a", gpus(2)), node("b", gpus(2))});
    const Placer::GangShape gang = gang_of(bench.placer, spread, {{{gpus(0.5)}, 4}, {{cpus(1)}, 0}, {{gpus(1)}, 2}});
    const GangDecision first = bench.placer.place(gang);
    ASSERT_EQ(first.bundles.size(), 6);
    EXPECT_EQ(bench.placer.place(gang).outcome, Decision::Outcome::full);
    bench.placer.add(node("0", cpus(1)));
    bench.placer.release(gang, first);
    EXPECT_THAT(bench.placer.node(0).gpus_free, ElementsAre(one, one));
    EXPECT_TRUE(bench.placer.place(gang).placed());
}

TEST_P(AnyPolicy, AffinityHoldsAsFarAsItsKindSays) {
    const auto outcomes = [](Affinity affinity) {
        Bench bench(GetParam(), {node("a", cpus(9)), node("b", cpus(1))});
        const auto ask = [&](double count, const std::string& target) {
            const PlaceOptions options{.affinity = affinity, .target = bench.placer.find(target)};
            return bench.show(bench.placer.place(*bench.placer.intern({cpus(count)}), options));
        };
        std::vector<std::string> all{ask(1, "b"), ask(1, "b"), ask(2, "b"), ask(1, "gone")};
        bench.placer.drain(bench.placer.find("b"));
        all.push_back(ask(1, "b"));
        return all;
    };
    EXPECT_THAT(outcomes(Affinity::hard), ElementsAre("b", "full>b", "infeasible", "infeasible", "infeasible"));
    EXPECT_THAT(outcomes(Affinity::soft), ElementsAre("b", "full>b", "a", "a", "a"));
    EXPECT_THAT(outcomes(Affinity::spill), ElementsAre("b", "a", "a", "a", "a"));
}

TEST(Gang, ThePolicyChoosesItsNodes) {
    const std::vector<Node> nodes{node("a", cpus(8)), node("b", cpus(2)), node("c", cpus(3))};
    Bench tight("binpack", nodes);
    Bench in_turn("spread", nodes);
    EXPECT_THAT(place_gang(tight, strict_spread, {{{cpus(1)}, 2}}), UnorderedElementsAre("b", "c"));
    EXPECT_THAT(place_gang(in_turn, strict_spread, {{{cpus(1)}, 2}}), UnorderedElementsAre("a", "b"));
    EXPECT_THAT(place_gang(tight, strict_pack, {{{cpus(1)}, 2}}), ElementsAre("c", "c"));
}

/// Takes the first request, and then refuses or throws.
template <bool throws>
struct FailsSecond : Policy {
    void place(Placement& placement) override {
        if (std::exchange(first, false)) return placement.pick(0);
        if (throws) throw std::runtime_error("broken");
    }

    bool first = true;
};

template <bool throws>
std::string after_half_a_gang() {
    Placer placer({.component = detail::component<detail::PolicyBinding, FailsSecond<throws>>("policy", "fickle", "")},
                  {});
    for (const Node& each : three) placer.add(each);
    const Placer::GangShape gang = gang_of(placer, spread, {{{cpus(4)}, 2}});
    std::string error =
        test::error_of<PluginError>([&] { EXPECT_EQ(placer.place(gang).outcome, Decision::Outcome::full); });
    EXPECT_TRUE(placer.fits(*gang.bundles[0].shape, 0));
    return error;
}

TEST(Gang, HoldsNothingIfThePolicyRefusesOrFailsHalfWay) {
    EXPECT_EQ(after_half_a_gang<false>(), "nothing was thrown");
    EXPECT_THAT(after_half_a_gang<true>(), testing::HasSubstr("broken"));
}

/// Runs a command with the policy selected, on nodes of four CPUs.
class Selected {
public:
    explicit Selected(const std::string& policy)
        : config_("[policy]\nplugin = '" + policy + "'\n[node_types.box]\nresources = { CPU = 4 }\n") {}

    std::vector<std::string> place() const {
        const std::string one_cpu = "{\"resources\": {\"CPU\": 1}}\n";
        const Value result = run({"place", "--config", folder_.write("c.toml", config_), "--snapshot", snapshot(0, 0),
                                  "--requests", folder_.write("r.jsonl", one_cpu + one_cpu)});
        std::vector<std::string> nodes;
        for (const Value& placement : result["placements"].items()) nodes.push_back(placement["node"].text());
        return nodes;
    }

    /// How many requests for one CPU each node gets, when node a has been idle for so long.
    std::map<std::string, std::int64_t> plan(int requests, int idle_s) const {
        const Value result =
            run({"plan", "--config", folder_.write("c.toml", config_), "--snapshot", snapshot(requests, idle_s)});
        std::map<std::string, std::int64_t> counts;
        for (const Value& reuse : result["reuse"].items()) {
            counts[reuse["node"].text()] = reuse["holds"].items().at(0)["count"].integer();
        }
        return counts;
    }

    /// How many of four tasks ran on each of two node types.
    std::vector<std::int64_t> simulate() const {
        const Value result = run({"simulate", folder_.write("s.toml", config_ + R"(min_workers = 1
[node_types.crate]
resources = { CPU = 8 }
min_workers = 1
[providers.cloud]
plugin = "sim"
[workloads.batch]
placement = "trimtab"
resources = { CPU = 1 }
count = 4
start_s = 200
duration_s = 60
)")});
        std::vector<std::int64_t> completed;
        for (const Value& type : result["types"].items()) completed.push_back(type["completed"].integer());
        return completed;
    }

private:
    std::string snapshot(int requests, int idle_s) const {
        return folder_.write("s.json",
                             R"({"nodes": [{"id": "a", "type": "box", "idle_s": )" + std::to_string(idle_s) +
                                 R"(}, {"id": "b", "type": "box"}], "demand": [{"resources": {"CPU": 1}, "count": )" +
                                 std::to_string(requests) + "}]}");
    }

    static Value run(std::vector<std::string> arguments) {
        arguments.emplace_back("--format=json");
        const test::Finished finished = test::run_trimtab(arguments);
        EXPECT_EQ(finished.status, 0) << finished.err;
        return parse_json(finished.out, "output").value();
    }

    std::string config_;
    test::TempFolder folder_;
};

using Counts = std::map<std::string, std::int64_t>;

TEST(TheSelectedPolicy, IsUsedByPlace) {
    EXPECT_THAT(Selected("binpack").place(), ElementsAre("a", "a"));
    EXPECT_THAT(Selected("spread").place(), ElementsAre("a", "b"));
}

TEST(TheSelectedPolicy, IsUsedByTheSimulator) {
    EXPECT_THAT(Selected("binpack").simulate(), ElementsAre(4, 0));
    EXPECT_THAT(Selected("spread").simulate(), ElementsAre(2, 2));
}

TEST(TheSelectedPolicy, IsUsedByThePlanner) {
    EXPECT_EQ(Selected("binpack").plan(4, 0), (Counts{{"a", 4}}));
    EXPECT_EQ(Selected("spread").plan(4, 0), (Counts{{"a", 2}, {"b", 2}}));
}

TEST_P(AnyPolicy, ThePlannerTriesNodesPastTheirIdleTimeoutLast) {
    EXPECT_EQ(Selected(GetParam()).plan(4, 1000), (Counts{{"b", 4}}));
    EXPECT_EQ(Selected(GetParam()).plan(5, 1000), (Counts{{"a", 1}, {"b", 4}}));
}

}  // namespace
}  // namespace trimtab::planner
