// What scorers see of the fleet, and the prices, caps and times that they give.
#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/support.hpp"
#include "tests/unit/planning/decision.hpp"
#include "trimtab/testing/scorer.hpp"

namespace trimtab::test {
namespace {

using ::testing::HasSubstr;

struct Custom : Scorer {
    static inline std::function<Verdict(const Candidate&)> judge;
    static inline std::map<std::string, double> prices;
    static inline std::optional<Host> services;

    explicit Custom(const Context& context) { services = context.host; }
    Verdict score(const Candidate& candidate) override { return judge ? judge(candidate) : Verdict{}; }
    std::optional<double> stated_price(const NodeType& type, const Market&) override {
        return prices.contains(type.name) ? std::optional(prices.at(type.name)) : std::nullopt;
    }
};

class CustomScorer : public ::testing::Test {
protected:
    CustomScorer() {
        Custom::judge = nullptr;
        Custom::prices.clear();
        scorers.insert(scorers.begin(), {.component = detail::component<detail::ScorerBindingFor<Custom>, Custom>(
                                             "scorer", "custom", ""),
                                         .instance_name = "custom"});
    }

    Decision decide(const std::string& config, int tasks, const std::string& more = "") const {
        return {config, more + R"("demand": [{"resources": {"CPU": 1}, "count": )" + std::to_string(tasks) + "}]",
                scorers};
    }

    const std::string two = R"(node_types.a = { resources.CPU = 1, price = 0.01 }
                               node_types.b = { resources.CPU = 1, price = 0.02 })";
    const std::string cap = "limits.cost_per_hour = 2\n";
    const std::string busy = R"("nodes": [{"id": "n*3", "type": "a", "price": 0.01, "available": {"CPU": 0}}], )";
    const host::PluginSpec policy = default_plugin("policy", "hybrid");
    std::vector<host::PluginSpec> scorers = default_scorers();
};

TEST_F(CustomScorer, SeesTheFleetAndTheTime) {
    FleetView seen;
    Custom::judge = [&](const Candidate& candidate) {
        seen = candidate.market().fleet();
        return Verdict{};
    };
    decide(two, 1, busy + R"("now_s": 1234, )");
    EXPECT_EQ(seen.now, 1234);
    EXPECT_EQ(seen.nodes.size(), 3U);
    EXPECT_EQ(seen.types.at(0).hosts, 3);
}

TEST_F(CustomScorer, CapsATypeAtWhatIsLeftOfAReservation) {
    std::int64_t reserved = 5;
    Custom::judge = [&](const Candidate& candidate) {
        if (candidate.type().name != "a") return Verdict{};
        return Verdict{.at_most = reserved - candidate.market().fleet().types[candidate.type_index()].hosts};
    };
    const Decision decision = decide(two, 10, busy);
    EXPECT_EQ(decision.summary(), "+2 a, +8 b");
    EXPECT_THAT(decision.about("a"), HasSubstr("custom allows at most 2 new"));
    EXPECT_EQ(decide("node_types.a = { resources.CPU = 1, min_workers = 9 }", 1).summary(), "+5 a");
    EXPECT_EQ(decide("node_types.a = { resources.CPU = 1, hosts = 2 }", 9).summary(), "+4 a, 5 unmet");
    reserved = 3;
    EXPECT_EQ(decide(two, 10, busy).summary(), "+10 b");
}

TEST_F(CustomScorer, ItsPriceCountsUnderTheCapForNewHostsAndOld) {
    Custom::prices = {{"a", 0.5}, {"b", 1}};
    const Decision decision = decide(cap + two, 30);
    EXPECT_EQ(decision.summary(), "+4 a, 26 unmet");
    EXPECT_EQ(decision.plan.cost_per_hour, 2);
    EXPECT_EQ(decide(cap + two, 30, busy).summary(), "+1 a, 29 unmet");
    EXPECT_EQ(decide(cap + "node_types.a.resources.CPU = 1", 30).summary(), "+4 a, 26 unmet");
    EXPECT_THAT(decide(cap + "node_types.c.resources.CPU = 1", 1).reason(), HasSubstr("it has no price"));
}

TEST_F(CustomScorer, ALowerPriceRanksButDoesNotLoosenTheCap) {
    Custom::prices = {{"b", 0.001}};
    EXPECT_EQ(decide("limits.cost_per_hour = 0.1\n" + two, 3).summary(), "+3 b");
    EXPECT_EQ(decide(two, 3).plan.launch.at(0).price, 0.02);
}

TEST_F(CustomScorer, APenaltyIsNoPrice) {
    Custom::judge = [](const Candidate&) { return Verdict{.cost = 100}; };
    EXPECT_EQ(decide(cap + two, 30).summary(), "+30 a");
}

TEST_F(CustomScorer, ItsPricesStandWhileItIsSetAside) {
    Custom::prices = {{"a", 0.5}, {"b", 1}};
    const Decision known = decide(cap + two, 30);
    planner::PackingPlanner at_work(policy, scorers);
    at_work.keep_verdicts(nullptr);
    at_work.plan(known.rules, known.snapshot);
    scorers[0].component = nullptr;
    planner::PackingPlanner without(policy, scorers);
    without.keep_verdicts(&at_work);
    EXPECT_EQ(without.plan(known.rules, known.snapshot).launch, known.plan.launch);
}

TEST_F(CustomScorer, NonsenseIsBlamedOnIt) {
    const auto fault = [&] { return error_of<host::PluginError>([&] { decide(two, 1); }); };
    Custom::judge = [](const Candidate&) { return Verdict{.until = std::nan("")}; };
    EXPECT_EQ(fault(), "scorer custom: it gave a time that is not a finite number");
    Custom::prices = {{"a", -2}};
    EXPECT_THAT(fault(), HasSubstr("a price that is negative"));
}

TEST_F(CustomScorer, HasItsOwnSeedAndGauges) {
    std::string owner;
    const auto first_draw = [&](std::uint64_t seed) {
        const planner::PackingPlanner planner(policy, scorers, [&](const std::string& name) {
            return host::Services{.gauge = [&owner, name](std::string_view, double) { owner = name; }, .seed = seed};
        });
        Custom::services->gauge("level", 1);
        return Custom::services->random();
    };
    EXPECT_EQ(first_draw(1), first_draw(1));
    EXPECT_NE(first_draw(1), first_draw(2));
    EXPECT_EQ(owner, "custom");
}

TEST_F(CustomScorer, CopesWithTheShorterStructsOfAbi1) {
    Custom::judge = [](const Candidate& candidate) {
        EXPECT_EQ(candidate.market().fleet().types.size(), 1U);
        EXPECT_EQ(candidate.market().now, 0);
        return Verdict{.at_most = 3, .until = 9};
    };
    detail::Arena arena;
    const std::vector<NodeType> types{{.name = "a"}};
    const trimtab_market market{.struct_size = offsetof(trimtab_market, now),
                                .type_count = 1,
                                .generation = 1,
                                .types = detail::lend_all(arena, types),
                                .now = 5};
    const std::uint32_t type = 0;
    trimtab_verdict verdict{};
    Seconds past_the_end = 0;
    const trimtab_score_call call{.struct_size = offsetof(trimtab_score_call, at_most),
                                  .count = 1,
                                  .market = &market,
                                  .types = &type,
                                  .verdicts = &verdict,
                                  .until = &past_the_end};
    const host::Instance instance(scorers[0], {});
    instance.call(instance.table<trimtab_scorer>(TRIMTAB_SCORER_TABLE).score, &call);
    EXPECT_EQ(verdict.flags, TRIMTAB_VERDICT_VETO);
    EXPECT_EQ(past_the_end, 0);
}

TEST_F(CustomScorer, APlanIsReviewedWhenABackOffOrDoubtEnds) {
    const auto review_at = [&](const std::string& age) {
        return decide(two, 1,
                      R"("now_s": 5000, "failures": [{"type": "a", "kind": "capacity", "age_s": )" + age + "}], ")
            .plan.review_at;
    };
    EXPECT_EQ(review_at("10"), 5020);
    EXPECT_EQ(review_at("100"), 6700);
    EXPECT_EQ(review_at("1800"), std::nullopt);
}

TEST(ScorerBench, ShowsWhenObjectionsEnd) {
    testing::ScorerBench bench(build_path("lib/trimtab/plugins/availability.so"));
    const Verdict verdict = bench.score({{.name = "a"}}, {}, 1, {{.node_type = "a", .age = 10}}).at(0);
    EXPECT_EQ(verdict.until, bench.now() + 20);
    EXPECT_EQ(verdict.doubt_until, bench.now() + 1790);
}

TEST(CostLimit, NeedsPricesUnlessAScorerStatesThem) {
    const TempFolder folder;
    const std::string config =
        "limits.cost_per_hour = 9\nnode_types.a.resources.CPU = 1\nscorers = [{ plugin = 'balance', label = 'zone' }]";
    EXPECT_THAT(run_trimtab({"check", "--config", folder.write("t.toml", config)}).err,
                HasSubstr(R"(:2: node_types.a: "price" is required)"));
}

}  // namespace
}  // namespace trimtab::test
