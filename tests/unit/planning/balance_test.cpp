// The balance scorer, and the planner's buying in shares.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "planner/follow_up.hpp"
#include "tests/support/support.hpp"
#include "tests/unit/planning/audit.hpp"
#include "tests/unit/planning/decision.hpp"
#include "trimtab/testing/scorer.hpp"

namespace trimtab::test {
namespace {

using ::testing::HasSubstr;

const Value by_zone = Value::table({{"label", "zone"}});
const Value by_market = Value::table({{"label", "market"}, {"shares", Value::table({{"demand", 30}, {"spot", 70}})}});

std::vector<host::PluginSpec> balanced(const std::vector<Value>& instances) {
    std::vector<host::PluginSpec> scorers = default_scorers();
    for (auto settings = instances.rbegin(); settings != instances.rend(); ++settings) {
        scorers.insert(scorers.begin(), default_plugin("scorer", "balance", *settings));
    }
    return scorers;
}

/// Its zone is the first letter of its name.
std::string zoned_type(const std::string& name, double price, const std::string& more = "", int cpus = 4) {
    return fmt::format(
        "node_types.{} = {{ resources.CPU = {}, price = {}, labels.zone = '{}', labels.market = '{}'{} }}\n", name,
        cpus, price, name[0], name.ends_with("spot") ? "spot" : "demand", more.empty() ? "" : ", " + more);
}

std::string whole_tasks(std::int64_t count) {
    return fmt::format(R"("demand": [{{"resources": {{"CPU": 4}}, "count": {}}}])", count);
}

std::string balanced_plan(const std::string& types, const std::string& snapshot, const Value& settings = by_zone) {
    return Decision(types, snapshot, balanced({settings})).summary();
}

const std::string three_zones = zoned_type("a", 1) + zoned_type("b", 2) + zoned_type("c", 3);
const std::string two_markets = zoned_type("demand", 3) + zoned_type("spot", 1, "priority = 1");

TEST(Balance, SharesHoldWithinOnePlan) {
    EXPECT_EQ(balanced_plan(two_markets, whole_tasks(100), by_market), "+30 demand, +70 spot");
    EXPECT_EQ(balanced_plan(three_zones, whole_tasks(30)), "+10 a, +10 b, +10 c");
    EXPECT_EQ(balanced_plan(three_zones, whole_tasks(1)), "+1 a");
}

TEST(Balance, ALargePlanHasFewRows) {
    const Decision decision(two_markets, whole_tasks(10'000), balanced({by_market}));
    EXPECT_EQ(decision.summary(), "+3000 demand, +7000 spot");
    EXPECT_EQ(decision.plan.launch.size(), 2U);
    const Decision huge(two_markets, whole_tasks(1'000'000'000), balanced({by_market}));
    EXPECT_NEAR(static_cast<double>(huge.plan.launch.at(0).count), 3e8, 1e5);
}

TEST(Balance, NewHostsCorrectALopsidedFleet) {
    const std::string nodes = R"("nodes": [{"id": "n*8", "type": "a", "available": {"CPU": 0}},
        {"id": "leaving*5", "type": "b", "state": "draining"}], )";
    EXPECT_EQ(balanced_plan(three_zones, nodes + whole_tasks(10)), "+5 b, +5 c");
    EXPECT_EQ(balanced_plan(three_zones, nodes + whole_tasks(22)), "+2 a, +10 b, +10 c");
}

TEST(Balance, WithinAGroupTheLaterScorersChoose) {
    EXPECT_EQ(balanced_plan(three_zones + zoned_type("a2", 0.5, "max_workers = 4") +
                                zoned_type("b2", 9, "max_workers = 3, priority = 1"),
                            whole_tasks(30)),
              "+6 a, +4 a2, +7 b, +3 b2, +10 c");
}

TEST(Balance, ItCountsHostsOrAResource) {
    const std::string sizes = zoned_type("a", 1) + zoned_type("b", 4, "", 16);
    EXPECT_EQ(balanced_plan(sizes, whole_tasks(40)), "+8 a, +8 b");
    EXPECT_EQ(balanced_plan(sizes, whole_tasks(40), Value::table({{"label", "zone"}, {"resource", "CPU"}})),
              "+20 a, +5 b");
    EXPECT_EQ(balanced_plan(zoned_type("a", 1) + zoned_type("b", 1, "hosts = 4"), whole_tasks(16)), "+8 a, +8 b");
}

TEST(Balance, OtherGroupsServeWhatOneCannot) {
    EXPECT_EQ(
        balanced_plan(zoned_type("a", 1, "max_workers = 2") + zoned_type("b", 2) + zoned_type("c", 3), whole_tasks(30)),
        "+2 a, +14 b, +14 c");
    EXPECT_EQ(balanced_plan(zoned_type("a", 1, "", 2) + zoned_type("b", 2) + zoned_type("c", 3), whole_tasks(30)),
              "+15 b, +15 c");
    for (const int age : {1, 1000}) {
        const std::string failed =
            fmt::format(R"("failures": [{{"type": "a", "kind": "capacity", "age_s": {}}}], )", age);
        EXPECT_EQ(balanced_plan(three_zones, failed + whole_tasks(30)), "+15 b, +15 c") << age;
    }
}

TEST(Balance, ATypeWithNoShareComesLast) {
    const std::string types =
        zoned_type("a", 2, "max_workers = 3") + "node_types.plain = { resources.CPU = 4, price = 1 }";
    EXPECT_EQ(balanced_plan(types, whole_tasks(5)), "+3 a, +2 plain");
    EXPECT_EQ(Decision(types, whole_tasks(1), balanced({by_zone})).about("plain"),
              "put behind a by balance (it has no share)");
}

TEST(Balance, FreeWorkMakesUpForWorkThatIsTiedToAZone) {
    EXPECT_EQ(balanced_plan(three_zones, R"("demand": [{"resources": {"CPU": 4}, "count": 20},
        {"resources": {"CPU": 4}, "count": 10, "selectors": [{"zone": {"in": ["c"]}}]}])"),
              "+10 a, +10 b, +10 c");
}

TEST(Balance, NoAcceleratorIsBoughtToKeepAShare) {
    const std::string types = zoned_type("a", 1) + zoned_type("b", 1, "resources.GPU = 1");
    EXPECT_EQ(balanced_plan(types, whole_tasks(10)), "+10 a");
    std::vector<host::PluginSpec> scorers = balanced({by_zone});
    scorers[1] = default_plugin("scorer", "accelerators", Value::table({{"last_resort", true}}));
    EXPECT_EQ(Decision(types, whole_tasks(10), scorers).summary(), "+10 a");
}

TEST(Balance, AnEarlierScorerOutranksIt) {
    std::vector<host::PluginSpec> scorers = balanced({by_market});
    scorers.insert(scorers.begin(), default_plugin("scorer", "priority"));
    EXPECT_EQ(Decision(two_markets, whole_tasks(10), scorers).summary(), "+10 spot");
}

TEST(Balance, SharesHoldUnderALimitButGiveWayToAGang) {
    const std::string capped = "limits.cost_per_hour = 16\n" + two_markets;
    EXPECT_EQ(balanced_plan(capped, whole_tasks(16), by_market), "+3 demand, +7 spot, 6 unmet");
    EXPECT_EQ(balanced_plan(capped, R"("gangs": [{"bundles": [{"resources": {"CPU": 4}, "count": 16}]}])", by_market),
              "+16 spot");
}

TEST(Balance, TwoInstancesBothHoldInAnyRandomFleet) {
    for (unsigned seed = 0; seed < 200 && !HasFailure(); ++seed) {
        SCOPED_TRACE(fmt::format("seed {}", seed));
        std::mt19937 random(seed);
        std::string types;
        for (const char* name : {"a", "a2", "b", "c", "aspot", "bspot", "b2spot", "cspot"}) {
            types += zoned_type(name, static_cast<double>(1 + random() % 9), "", 8 << random() % 3);
        }
        std::string rows;
        for (auto row = random() % 5; row < 5; ++row) {
            rows += fmt::format(R"({}{{"resources": {{"CPU": {}}}, "count": {}}})", rows.empty() ? "" : ",",
                                1 + random() % 8, 1 + random() % 200);
        }
        const auto scorers = seed % 2 == 0 ? balanced({by_zone, by_market}) : balanced({by_market, by_zone});
        const Decision decision(types, R"("demand": [)" + rows + "]", scorers);
        EXPECT_TRUE(decision.plan.unmet.empty());

        std::map<std::string, double> hosts;
        for (const host::Launch& launch : decision.plan.launch) {
            for (const auto& [label, value] : decision.rules.node_types[launch.type].labels)
                hosts[value] += static_cast<double>(launch.count);
        }
        const double all = hosts["demand"] + hosts["spot"];
        EXPECT_NEAR(hosts["demand"], 0.3 * all, 0.501);
        for (const char* zone : {"a", "b", "c"}) EXPECT_NEAR(hosts[zone], all / 3, 0.67);

        const host::Plan again =
            planner::PackingPlanner(default_plugin("policy", "hybrid"), scorers)
                .plan(decision.rules, planner::carried_out(decision.rules, decision.snapshot, decision.plan));
        EXPECT_TRUE(again.launch.empty() && again.terminate.empty());
    }
}

TEST(Balance, BadSettingsAreRefusedWithTheirLineAndKey) {
    const TempFolder folder;
    const auto refusal = [&](const std::string& settings) {
        return run_trimtab(
                   {"check", "--config", folder.write("t.toml", "[[scorers]]\nplugin = 'balance'\n" + settings)})
            .err;
    };
    EXPECT_THAT(refusal(""), HasSubstr("label"));
    EXPECT_THAT(refusal("label = 'zone'\nshares.a = 1\nshares.b = '30%'"),
                ::testing::ContainsRegex(":5: .*shares.b: must be a number"));
    EXPECT_THAT(refusal("label = 'zone'\nshares.a = -1"), HasSubstr("shares.a: must be a number of at least 0"));
    EXPECT_THAT(refusal("label = 'zone'\nshares.a = 0"), HasSubstr("shares: needs a weight above 0"));
}

TEST(Balance, OnTheBenchItGroupsTypesAndWarnsOnceOfAValueThatNoneHas) {
    testing::ScorerBench bench(build_path("lib/trimtab/plugins/balance.so"), {.settings = by_market});
    const std::vector<NodeType> types{{.name = "a", .labels = {{"market", "spot"}}},
                                      {.name = "b", .labels = {{"market", "on-demand"}}},
                                      {.name = "c", .labels = {{"market", "spot"}}}};
    const std::vector<trimtab_share> shares = bench.shares(types);
    EXPECT_EQ(shares[0].group, shares[2].group);
    EXPECT_EQ(shares[0].weight, 70);
    EXPECT_EQ(shares[1].weight, 0);
    EXPECT_FALSE(bench.prices(types)[0]);
    bench.score(types);
    EXPECT_EQ(bench.logged(), std::vector<std::string>{"No node type has market = demand."});
}

}  // namespace
}  // namespace trimtab::test
