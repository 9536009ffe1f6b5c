// The default scorers, a stranger's, and what the planner says about their choices.
#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/support.hpp"
#include "tests/unit/planning/decision.hpp"
#include "trimtab/scorer.hpp"

namespace trimtab::test {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using Scorers = std::vector<host::PluginSpec>;

const std::string three = R"(
    node_types.a = { resources = { CPU = 8 }, price = 0.1, quota_group = "spot" }
    node_types.b = { resources = { CPU = 8 }, price = 0.2, quota_group = "spot" }
    node_types.c = { resources = { CPU = 32 }, price = 2.0 }
)";
const std::string mixed = R"(
    node_types.cpu = { resources = { CPU = 8 }, price = 0.5, max_workers = 2 }
    node_types.gpu = { resources = { CPU = 16, GPU = 2 }, price = 0.6 }
)";

std::string cpus(int count) {
    return R"("demand": [{"resources": {"CPU": 1}, "count": )" + std::to_string(count) + "}]";
}

std::string failed(const std::string& type, const std::string& kind, int age, int count = 1) {
    return R"("failures": [{"type": ")" + type + R"(", "kind": ")" + kind + R"(", "message": "no luck", "age_s": )" +
           std::to_string(age) + R"(, "count": )" + std::to_string(count) + "}], ";
}

TEST(Availability, AFailureOfAnyKindSendsWorkElsewhereUntilItExpires) {
    for (const char* kind : {"capacity", "config", "auth", "boot", "other"}) {
        EXPECT_EQ(Decision(three, failed("a", kind, 1799) + cpus(8)).summary(), "+1 b") << kind;
    }
    EXPECT_EQ(Decision(three, failed("a", "capacity", 1800) + cpus(8)).summary(), "+1 a");
}

TEST(Availability, AQuotaIsSharedByItsGroup) {
    const std::string outside = "node_types.d = { resources = { CPU = 8 }, price = 0.3 }";
    EXPECT_EQ(Decision(three + outside, failed("a", "quota", 5) + cpus(8)).summary(), "+1 d");
}

TEST(Availability, TheOnlyTypeIsRetriedAfterABackOffThatGrows) {
    const std::string only = "node_types.a = { resources = { CPU = 8 } }";
    EXPECT_EQ(Decision(only, failed("a", "capacity", 29) + cpus(1)).summary(), "1 unmet");
    EXPECT_EQ(Decision(only, failed("a", "capacity", 30) + cpus(1)).summary(), "+1 a");
    EXPECT_EQ(Decision(only, failed("a", "capacity", 119, 3) + cpus(1)).summary(), "1 unmet");
    EXPECT_EQ(Decision(only, failed("a", "capacity", 300, 1000) + cpus(1)).summary(), "+1 a");
}

TEST(Accelerators, NeitherPriceNorACapNorAStockOutBuysThemForOtherWork) {
    EXPECT_EQ(Decision(mixed, cpus(16)).summary(), "+2 cpu");
    EXPECT_EQ(Decision(mixed, cpus(20)).summary(), "+2 cpu, 4 unmet");
    EXPECT_EQ(Decision(mixed, failed("cpu", "capacity", 1) + cpus(8)).summary(), "8 unmet");
    for (const std::string name : {"TPU", "NPU", "HPU", "neuron_cores"}) {
        const std::string type = "node_types.x = { price = 0.01, resources = { CPU = 64, " + name + " = 1 } }\n";
        EXPECT_EQ(Decision(type + three, cpus(8)).summary(), "+1 a") << name;
    }
}

TEST(Accelerators, OtherWorkFillsThemButACapDoesNotMultiplyThem) {
    const auto with_gpu_work = [](int count) {
        return R"("demand": [{"resources": {"GPU": 1}, "count": 2}, {"resources": {"CPU": 1}, "count": )" +
               std::to_string(count) + "}]";
    };
    EXPECT_EQ(Decision(mixed, with_gpu_work(16)).summary(), "+1 gpu");
    EXPECT_EQ(Decision(mixed, with_gpu_work(100)).summary(), "+2 cpu, +1 gpu, 68 unmet");
}

TEST(Accelerators, AreBoughtForWorkThatFitsNothingElse) {
    EXPECT_EQ(Decision(mixed, R"("demand": [{"resources": {"CPU": 12}}])").summary(), "+1 gpu");
}

TEST(Accelerators, ASettingMakesThemALastResort) {
    Scorers scorers = default_scorers();
    scorers[0] = default_plugin("scorer", "accelerators", Value::table({{"last_resort", true}}));
    EXPECT_EQ(Decision(mixed, cpus(20), scorers).summary(), "+2 cpu, +1 gpu");
}

TEST(Priority, OutranksPriceUpToTheTypesCap) {
    EXPECT_EQ(
        Decision(three + "node_types.own = { resources = { CPU = 8 }, price = 9.0, priority = 1, max_workers = 3 }",
                 cpus(40))
            .summary(),
        "+2 a, +3 own");
}

TEST(Cost, FindsTheCheapestMixAndNotTheBestNodeFirst) {
    const std::string sizes = R"(node_types.s = { resources = { CPU = 10 }, price = 0.39 }
                                 node_types.l = { resources = { CPU = 16 }, price = 0.6 })";
    EXPECT_EQ(Decision(sizes, cpus(20)).summary(), "+2 s");
    EXPECT_EQ(Decision(sizes, cpus(42)).summary(), "+2 l, +1 s");
    EXPECT_EQ(Decision(sizes, cpus(180)).summary(), "+10 l, +2 s");
    // Largest first would pair the 6 with nothing and need a fifth node.
    EXPECT_EQ(Decision("node_types.n = { resources = { CPU = 12 }, price = 1.0 }",
                       R"("demand": [{"resources": {"CPU": 5}, "count": 4}, {"resources": {"CPU": 4}, "count": 4},
                                     {"resources": {"CPU": 3}, "count": 4}])")
                  .summary(),
              "+4 n");
}

TEST(Cost, UnpricedTypesComeLastAndFreeOnesFirst) {
    const std::string types = R"(node_types.unknown = { resources = { CPU = 8 } }
                                 node_types.dear = { resources = { CPU = 8 }, price = 50.0, max_workers = 1 }
                                 node_types.free = { resources = { CPU = 8 }, price = 0.0, max_workers = 1 })";
    EXPECT_EQ(Decision(types, cpus(8)).summary(), "+1 free");
    EXPECT_EQ(Decision(types, cpus(16)).summary(), "+1 dear, +1 free");
    EXPECT_EQ(Decision(types, cpus(32)).summary(), "+1 dear, +1 free, +2 unknown");
}

TEST(Cost, ALaterScorerBreaksATieInPrice) {
    EXPECT_EQ(Decision(R"(node_types.roomy = { resources = { CPU = 32 }, price = 1.0 }
                          node_types.snug = { resources = { CPU = 8 }, price = 1.0 })",
                       cpus(8))
                  .summary(),
              "+1 snug");
}

TEST(Utilization, AloneItIgnoresPriceAndPrefersLargeFullNodes) {
    const Scorers alone{default_plugin("scorer", "utilization")};
    EXPECT_EQ(Decision(three, cpus(72), alone).summary(), "+1 a, +2 c");
    EXPECT_EQ(Decision(mixed, cpus(24), alone).summary(), "+2 cpu, +1 gpu");
}

/// A third party's scorer, whose verdicts a test supplies.
struct Stranger : Scorer {
    static inline std::function<Verdict(const Candidate&)> judge;
    Verdict score(const Candidate& candidate) override { return judge(candidate); }
};

Scorers with_stranger(std::size_t position, std::function<Verdict(const Candidate&)> judge) {
    Stranger::judge = std::move(judge);
    Scorers scorers = default_scorers();
    const host::PluginSpec stranger{detail::component<detail::ScorerBinding, Stranger>("scorer", "stranger", "")};
    scorers.insert(scorers.begin() + static_cast<std::ptrdiff_t>(position), stranger);
    return scorers;
}

TEST(Stranger, AVetoHoldsFromAnyPosition) {
    for (const std::size_t position : {0, 5}) {
        const auto not_a = [](const Candidate& candidate) { return Verdict{.veto = candidate.type().name == "a"}; };
        EXPECT_EQ(Decision(three, cpus(80), with_stranger(position, not_a)).summary(), "+10 b");
        const auto never = [](const Candidate&) { return Verdict{.veto = true}; };
        EXPECT_EQ(Decision("node_types.a = { resources = { CPU = 8 }, min_workers = 1 }", cpus(1),
                           with_stranger(position, never))
                      .summary(),
                  "1 unmet");
    }
}

TEST(Stranger, WhileSetAsideOnlyWhatItLastAcceptedIsBought) {
    Scorers scorers = with_stranger(0, [](const Candidate& host) { return Verdict{.veto = host.type().name == "a"}; });
    const Decision known(three, cpus(80), scorers);
    const host::PluginSpec policy = default_plugin("policy", "hybrid");
    planner::PackingPlanner at_work(policy, scorers);
    at_work.keep_verdicts(nullptr);
    scorers[0] = {.instance_name = "stranger"};
    planner::PackingPlanner without(policy, scorers);
    without.keep_verdicts(&at_work);
    EXPECT_THAT(without.plan(known.rules, known.snapshot).launch, ::testing::IsEmpty());

    at_work.plan(known.rules, known.snapshot);
    EXPECT_EQ(without.plan(known.rules, known.snapshot).launch, known.plan.launch);

    host::Rules edited = known.rules;
    edited.node_types[1].labels["market"] = "spot";
    const host::Plan plan = without.plan(edited, known.snapshot);
    ASSERT_FALSE(plan.launch.empty());
    for (const host::Launch& launch : plan.launch) EXPECT_EQ(edited.node_types[launch.type].name, "c");

    host::Snapshot other_work = known.snapshot;
    other_work.demand[0].request.resources["CPU"] = 2 * one;
    EXPECT_THAT(without.plan(known.rules, other_work).unmet.at(0).reason, HasSubstr("set aside"));
}

TEST(Stranger, AVetoMayDependOnWhatTheHostWouldHold) {
    const std::string demand =
        R"("demand": [{"resources": {"CPU": 5}, "count": 3}, {"resources": {"CPU": 3}, "count": 3}])";
    const std::string type = "node_types.a = { resources = { CPU = 8 }, price = 0.1 }";
    const auto no_mixing = [](const Candidate& candidate) { return Verdict{.veto = candidate.holds().size() > 1}; };
    const Decision apart(type, demand, with_stranger(0, no_mixing));
    EXPECT_EQ(apart.summary(), "+5 a");
    for (const host::Launch& launch : apart.plan.launch) EXPECT_EQ(launch.holds.size(), 1U);
    const auto only_full = [](const Candidate& candidate) { return Verdict{.veto = candidate.used("CPU") < 8 * one}; };
    EXPECT_EQ(Decision(type, demand, with_stranger(0, only_full)).summary(), "+3 a");
}

TEST(Stranger, AnEarlierRankIsNeverTradedForPrice) {
    const auto likes_c = [](const Candidate& candidate) {
        return Verdict{.rank = {candidate.type().name == "c" ? 1e-9 : 0}};
    };
    EXPECT_EQ(Decision(three, cpus(64), with_stranger(0, likes_c)).summary(), "+2 c");
    EXPECT_EQ(Decision(three, cpus(64), with_stranger(5, likes_c)).summary(), "+8 a");
    const auto likes_crowds = [](const Candidate& candidate) {
        return Verdict{.rank = {to_units(candidate.used("CPU"))}};
    };
    EXPECT_EQ(Decision(three, cpus(72), with_stranger(0, likes_crowds)).summary(), "+1 a, +2 c");
}

TEST(Stranger, ItsCostsAddToThePrice) {
    const auto surcharge = [](double cost) {
        return [cost](const Candidate& candidate) { return Verdict{.cost = candidate.type().name == "a" ? cost : 0}; };
    };
    EXPECT_EQ(Decision(three, cpus(16), with_stranger(0, surcharge(0.09))).summary(), "+2 a");
    EXPECT_EQ(Decision(three, cpus(16), with_stranger(0, surcharge(0.11))).summary(), "+2 b");
}

TEST(Stranger, ItSeesFailuresWithKindTextAndAge) {
    std::vector<Failure> seen;
    const Decision decision(three, failed("b", "boot", 77) + cpus(1), with_stranger(0, [&](const Candidate& candidate) {
                                if (candidate.type().name == "b") seen = candidate.failures();
                                return Verdict{};
                            }));
    EXPECT_EQ(seen, std::vector<Failure>({{FailureKind::boot, "no luck", "", "b", 77, 1}}));
}

TEST(Stranger, NonsenseIsBlamedOnIt) {
    const auto fault = [](std::function<Verdict(const Candidate&)> judge) {
        return error_of<host::PluginError>([&] { Decision(three, cpus(1), with_stranger(0, std::move(judge))); });
    };
    EXPECT_THAT(fault([](const Candidate&) { return Verdict{.rank = {std::nan("")}}; }), HasSubstr("scorer stranger"));
    EXPECT_THAT(fault([](const Candidate&) { return Verdict{.cost = -1}; }), HasSubstr("negative"));
    EXPECT_EQ(fault([](const Candidate&) -> Verdict { throw std::runtime_error("oops"); }), "scorer stranger: oops");
}

TEST(Explain, SaysWhyEachTypeWasBoughtOrPutBehind) {
    const Decision decision(three + "node_types.low = { resources = { CPU = 8 }, price = 0.01, priority = -1 }\n" +
                                "node_types.gpu = { resources = { CPU = 8, GPU = 1 }, price = 0.01 }\n" +
                                "node_types.disk = { resources = { disk = 1 }, price = 0.01 }",
                            failed("a", "capacity", 100) + cpus(16));
    EXPECT_EQ(decision.about("b"), "2 hosts at 0.2 an hour each, for 16 x {CPU: 1}");
    EXPECT_EQ(decision.about("a"), "put behind b by availability (capacity failure 100 s ago: no luck)");
    EXPECT_EQ(decision.about("low"), "put behind b by priority (its priority is -1)");
    EXPECT_THAT(decision.about("c"), HasSubstr("vetoed by availability (it costs 20 times as much as a"));
    EXPECT_THAT(Decision(three, cpus(16)).about("c"), HasSubstr("put behind a by cost"));
    EXPECT_EQ(decision.about("gpu"), "vetoed by accelerators (none of this work needs an accelerator)");
    EXPECT_THAT(decision.about("disk"), HasSubstr("suit none of the work"));
}

TEST(Explain, NamesTheLimitLabelOrSizeThatLeavesWorkUnmet) {
    EXPECT_THAT(Decision(mixed, cpus(99)).reason(),
                AllOf(HasSubstr("cpu: its max_workers is 2"), HasSubstr("gpu: vetoed by accelerators")));
    EXPECT_EQ(Decision("max_workers = 1\n" + three, cpus(99)).reason(), "a, b, c: the cluster's max_workers is 1");
    EXPECT_EQ(Decision("limits.cost_per_hour = 0.05\n" + three, cpus(1)).reason(),
              "a, b, c: limits.cost_per_hour is 0.05");
    EXPECT_EQ(Decision("limits.resources.CPU = 4\n" + three, cpus(1)).reason(),
              "a, b, c: limits.resources allows 4 CPU");
    EXPECT_EQ(Decision(three, R"("demand": [{"resources": {"GPU": 1}}])").reason(), "no node type has GPU");
    EXPECT_EQ(Decision(three, R"("demand": [{"resources": {"CPU": 33}}])").reason(),
              "it needs 33 CPU on one node, and the largest type has 32");
    EXPECT_EQ(
        Decision(
            three,
            R"("demand": [{"resources": {"CPU": 1}, "selectors": [{"zone": {"in": ["x"]}, "os": {"not_in": ["y"]}}]}])")
            .reason(),
        "no node type that is large enough has the labels zone in (x)");
}

TEST(Explain, SaysWhyEachIdleNodeStays) {
    const Decision decision(
        R"(node_types.a = { resources = { CPU = 8 } }
                               node_types.kept = { resources = { disk = 1 }, min_workers = 1 }
                               node_types.tpu = { resources = { TPU = 4 }, hosts = 2 })",
        R"("nodes": [{"id": "head", "head": true, "total": {}, "idle_s": 999}, {"id": "young", "type": "kept", "idle_s": 9},
        {"id": "wanted", "type": "a", "idle_s": 999}, {"id": "half", "type": "tpu", "group": "g", "idle_s": 999},
        {"id": "busy", "type": "tpu", "group": "g"}], )" +
            cpus(2));
    EXPECT_EQ(decision.about("head"), "it is the head");
    EXPECT_EQ(decision.about("young"), "291 s of idle time left: it has been idle for 9 s, and idle_timeout_s is 300");
    EXPECT_EQ(decision.about("wanted"), "it is needed for 2 x {CPU: 1}");
    EXPECT_THAT(decision.about("half"), HasSubstr("another host of its slice"));
    EXPECT_THAT(Decision("node_types.a = { resources = { CPU = 8 }, min_workers = 1 }",
                         R"("nodes": [{"id": "n", "type": "a", "idle_s": 999}])")
                    .about("n"),
                HasSubstr("min_workers"));
}

TEST(Explain, SaysWhatKeepsEachBusyNode) {
    const Decision decision("node_types.a = { resources = { CPU = 8 } }", R"("nodes": [
        {"id": "plain", "type": "a", "available": {"CPU": 5}},
        {"id": "listed", "type": "a", "available": {"CPU": 4}, "work": [
            {"kind": "task", "resources": {"CPU": 1}, "count": 3},
            {"kind": "actor", "name": "Trainer", "resources": {"CPU": 1}}]}])");
    EXPECT_EQ(decision.about("plain"), "it holds work that uses {CPU: 3}");
    EXPECT_EQ(decision.about("listed"), "it holds the actor Trainer; 3 tasks");
}

}  // namespace
}  // namespace trimtab::test
