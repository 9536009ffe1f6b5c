// Workloads, the cloud and the cluster model, each through a scenario.
#include <fmt/core.h>

#include "tests/unit/simulation/scenario_runs.hpp"

namespace trimtab::host {
namespace {

TEST(Workloads, AGangBuysWhatItsStrategyNeeds) {
    for (const auto& [strategy, hosts] :
         std::map<std::string, int>{{"PACK", 1}, {"SPREAD", 1}, {"STRICT_PACK", 1}, {"STRICT_SPREAD", 3}}) {
        const Value outcome =
            outcome_of(fmt::format("{}workloads.w = {{ kind = 'gangs', duration_s = 60, strategy = '{}', "
                                   "bundles = [{{ resources = {{ CPU = 1 }}, count = 3 }}] }}\n{}",
                                   box, strategy, cloud));
        EXPECT_EQ(outcome["completed"].integer(), 1) << strategy;
        EXPECT_EQ(outcome["launches"].integer(), hosts) << strategy;
    }
}

TEST(Workloads, BurstsRepeatAndACycleKeepsItsMeanRate) {
    const std::string tasks = box + "workloads.w = { resources = { CPU = 1 }, duration_s = 10, ";
    const Value bursts = outcome_of(tasks + "count = 4, bursts = 3, every_s = 1000 }\n" + cloud);
    EXPECT_EQ(bursts["completed"].integer(), 12);
    EXPECT_EQ(bursts["launches"].integer(), 3);
    const Value cycle = outcome_of(tasks + "per_hour = [0, 1000], cycle_s = 3600, over_s = 3600 }\n" + cloud);
    EXPECT_THAT(cycle["completed"].integer(), testing::AllOf(testing::Gt(420), testing::Lt(580)));
}

TEST(Cloud, AnActorKeepsItsNodeAndOutlivesAPreemption) {
    const Value outcome = outcome_of(box + "workloads.w = { kind = 'actors', resources = { CPU = 1 } }\n" +
                                     "simulation.duration_s = 3000\n" + cloud + "preemptions = [{ at_s = 1000 }]");
    EXPECT_EQ(outcome["restarted"].integer(), 1);
    EXPECT_EQ(outcome["launches"].integer(), 2);
    EXPECT_EQ(outcome["final_workers"].integer(), 1);
}

TEST(Cloud, QuotasPreemptionsAndThrottlingHoldWorkUpButLoseNone) {
    const std::string base = box + "workloads.w = { resources = { CPU = 4 }, count = 8, duration_s = 300 }\n" + cloud;
    const Value quota = outcome_of(base + "quotas = [{ vcpus = 10 }]");
    const Value spot = outcome_of(base + "preemptions = [{ per_hour = 10, notice_s = 10 }]");
    const Value throttled = outcome_of(base + "calls_per_s = 0.1\ncall_burst = 1");
    EXPECT_EQ(quota["peak_workers"].integer(), 2);
    EXPECT_GT(spot["restarted"].integer(), 0);
    EXPECT_GT(throttled["wait_max_s"].number(), outcome_of(base)["wait_max_s"].number());
    for (const Value& outcome : {quota, spot, throttled}) EXPECT_EQ(outcome["completed"].integer(), 8);
}

TEST(Cloud, ASliceServesAGangThatNeedsItsLeader) {
    const Value outcome = outcome_of(R"(
node_types.slice = { resources = { TPU = 4 }, hosts = 4, leader_resources = { lead = 1 } }
[workloads.w]
kind = 'gangs'
bundles = [{ resources = { TPU = 4, lead = 1 } }, { resources = { TPU = 4 }, count = 3 }]
duration_s = 60
)" + cloud);
    EXPECT_EQ(outcome["completed"].integer(), 1);
    EXPECT_EQ(outcome["launches"].integer(), 4);
    EXPECT_EQ(outcome["final_workers"].integer(), 0);
}

TEST(ClusterModel, LateReportsDelayTheLaunchAndTheReuseOfRoom) {
    const std::string base = "max_workers = 1\n" + box +
                             "workloads.w = { resources = { CPU = 4 }, count = 2, duration_s = 60, start_s = 20 }\n";
    EXPECT_NEAR(outcome_of(base + "simulation.report_delay_s = 10\n" + cloud)["wait_max_s"].number(),
                outcome_of(base + cloud)["wait_max_s"].number() + 20, 2);
}

TEST(ClusterModel, HybridStartsFewerNodesColdThanSpreadAndOverloadsFewerThanBinpack) {
    const auto finish_with = [](const std::string& policy) {
        const Value outcome = outcome_of("policy.plugin = '" + policy + R"('
node_types.box = { resources = { CPU = 8 }, min_workers = 8, max_workers = 8 }
simulation = { cold_start_s = 30, overload_slowdown = 3 }
workloads.w = { resources = { CPU = 1 }, count = 8, start_s = 100, over_s = 80, duration_s = 60, placement = "trimtab" }
)" + cloud);
        const auto& timeline = outcome["timeline"].items();
        const auto finish =
            std::ranges::find_if(timeline, [](const Value& each) { return each["kind"].text() == "finish"; });
        return timeline.at(finish - timeline.begin())["time_s"].number();
    };
    const double hybrid = finish_with("hybrid");
    EXPECT_LT(hybrid, finish_with("spread"));
    EXPECT_LT(hybrid, finish_with("binpack"));
}

}  // namespace
}  // namespace trimtab::host
