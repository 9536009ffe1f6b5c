// The figures of small scenarios, against values worked out on paper.
#include "tests/unit/simulation/scenario_runs.hpp"

namespace trimtab::host {
namespace {

/// Calls take no time, so a machine that is asked for at the start is paid for from 0 s and joins at 100 s.
const std::string prompt_cloud = "[providers.cloud]\nplugin = 'sim'\nboot_s = 100\ncall_s = 0\n";

/// Exactly this many workers, each at 0.001 a second, for 1,100 s.
std::string fleet_of(int workers) {
    return "simulation.duration_s = 1100\nmax_workers = " + std::to_string(workers) +
           "\nnode_types.box = { resources = { CPU = 4, GPU = 1 }, price = 3.6, min_workers = " +
           std::to_string(workers) + " }\n";
}

TEST(Figures, CostCountsBootingAndOnlyTypesWithAPrice) {
    const Value outcome = outcome_of(fleet_of(2) + R"(
workloads.w = { resources = { CPU = 1 }, duration_s = 1 }
[variants.unpriced.node_types]
box = { min_workers = 1 }
free = { resources = { CPU = 4 }, min_workers = 1 }
)" + prompt_cloud);
    EXPECT_NEAR(outcome["cost"].number(), 2.2, 0.001);
    EXPECT_NEAR(outcome["types"].items().at(0)["host_hours"].number(), 2200.0 / 3600, 0.001);
    EXPECT_NEAR(outcome["variants"].items().at(0)["cost"].number(), 1.1, 0.001);
}

TEST(Figures, UtilisationIsOfJoinedWorkersAndTheBusiestResource) {
    const Value outcome = outcome_of(fleet_of(2) + R"(
simulation.head_resources = { licence = 1 }
workloads.head = { resources = { licence = 1 }, duration_s = 1000 }
workloads.cpu = { resources = { CPU = 2 }, count = 3, duration_s = 200 }
workloads.gpu = { resources = { GPU = 0.5 }, count = 2, duration_s = 600, start_s = 400 }
)" + prompt_cloud);
    EXPECT_NEAR(outcome["utilisation_by_resource"]["CPU"].number(), 6.0 * 200 / (8 * 1000), 0.001);
    EXPECT_NEAR(outcome["utilisation"].number(), 1.0 * 600 / (2 * 1000), 0.001);
    EXPECT_THAT(outcome["utilisation_by_resource"].keys(), testing::ElementsAre("CPU", "GPU"));
}

TEST(Figures, WaitsAreByNearestRankAndIncludeWorkThatNeverStarted) {
    // They start at 100, 130 and so on up to 1,090 s, which makes 34 of them.
    const auto with_count = [](const std::string& count) {
        return outcome_of(fleet_of(1) + "workloads.w = { resources = { CPU = 4 }, duration_s = 30, count = " + count +
                          " }\n" + prompt_cloud);
    };
    const Value served = with_count("20");
    EXPECT_NEAR(served["wait_median_s"].number(), 100 + 9 * 30, 0.1);
    EXPECT_NEAR(served["wait_p95_s"].number(), 100 + 18 * 30, 0.1);
    const Value cut = with_count("40");
    EXPECT_EQ(cut["completed"].integer(), 33);
    EXPECT_NEAR(cut["wait_median_s"].number(), 100 + 19 * 30, 0.1);
    EXPECT_EQ(cut["wait_p95_s"].number(), 1100);
}

TEST(Figures, LostWorkIsWhatTasksAndGangsHadRunWhenTheNoticeEnded) {
    const Value outcome = outcome_of(fleet_of(1) + R"(
simulation.cold_start_s = 10
workloads.lost = { resources = { CPU = 0.5 }, count = 2, duration_s = 500 }
workloads.in_time = { resources = { CPU = 0.5 }, duration_s = 220 }
workloads.actor = { kind = 'actors', resources = { CPU = 0.5 }, duration_s = 700 }
workloads.gang = { kind = 'gangs', bundles = [{ resources = { CPU = 1 }, count = 2 }], duration_s = 500, start_s = 200 }
)" + prompt_cloud + "preemptions = [{ at_s = 300, notice_s = 50 }]");
    EXPECT_NEAR(outcome["lost_work_s"].number(), 2 * (350 - 110) + (350 - 210), 0.1);
    EXPECT_EQ(outcome["restarted"].integer(), 4);
    EXPECT_EQ(outcome["preemptions"].integer(), 1);
    EXPECT_EQ(outcome["completed"].integer(), 5) << "the actor lives out only what was left of its time";
}

TEST(Figures, AnOverloadedNodeIsBusyForLonger) {
    const Value outcome = outcome_of(fleet_of(1) + R"(
simulation.overload_slowdown = 3
workloads.w = { resources = { CPU = 1 }, count = 3, duration_s = 200 }
)" + prompt_cloud);
    // Three quarters full is half way from no slowdown to three times.
    EXPECT_NEAR(outcome["utilisation"].number(), 3.0 * 400 / (4 * 1000), 0.001);
}

}  // namespace
}  // namespace trimtab::host
