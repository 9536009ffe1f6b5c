// How whole runs end when quotas, capacity or limits are short.
#include <fmt/core.h>

#include "tests/unit/simulation/scenario_runs.hpp"

namespace trimtab::host {
namespace {

const std::string gang_of_six = R"(
    node_types.pod = { resources = { TPU = 4 }, price = 10.0 }
    workloads.w = { kind = "gangs", bundles = [{ resources = { TPU = 4 }, count = 6 }], duration_s = 900 }
    simulation.duration_s = 36000
)";

double first_launch_of(const Value& outcome, const std::string& type) {
    for (const Value& moment : outcome["timeline"].items()) {
        if (moment["kind"].text() == "launch" && moment["subject"].text() == type) return moment["time_s"].number();
    }
    return 1e9;
}

TEST(IncompleteGang, IsTriedRarelyKeepsNoHostsAndStartsOnceItCan) {
    const Value never = outcome_of(gang_of_six + cloud + "capacity = [{ hosts = 5 }]");
    EXPECT_LE(never["launches"].integer(), 5 * 17);
    EXPECT_LT(never["cost"].number(), 30) << "five hosts cost 500 for the run";

    const Value late = outcome_of(gang_of_six + cloud + "capacity = [{ hosts = 5, until_s = 20000 }]");
    EXPECT_EQ(late["completed"].integer(), 1);
    EXPECT_LT(late["wait_max_s"].number(), 20000 + 3700);
}

TEST(IncompleteGang, TriesThatCostNothingStayFrequent) {
    const Value outcome = outcome_of(gang_of_six + cloud + "capacity = [{ hosts = 0, until_s = 20000 }]");
    EXPECT_EQ(outcome["completed"].integer(), 1);
    EXPECT_LT(outcome["wait_max_s"].number(), 20000 + 400);
}

TEST(IncompleteGang, ABriefShortageDelaysItLittle) {
    const Value outcome = outcome_of(gang_of_six + cloud + "capacity = [{ hosts = 5, until_s = 70 }]");
    EXPECT_EQ(outcome["completed"].integer(), 1);
    EXPECT_LT(outcome["wait_max_s"].number(), 200);
}

TEST(IdleNodes, GiveWayUnderEveryKindOfLimitBeforeAWrittenTimeout) {
    for (const std::string limit : {"max_workers = 3", "limits.cost_per_hour = 3.0", "limits.resources.CPU = 18"}) {
        const std::string scenario = limit + R"(
            idle_timeout_s = 5000
            node_types.plain = { resources = { CPU = 6 }, price = 1.0 }
            node_types.tpu = { resources = { CPU = 6, TPU = 1 }, price = 1.0 }
            workloads.first = { kind = "actors", resources = { CPU = 6 }, count = 3, duration_s = 200 }
            workloads.second = { resources = { TPU = 1 }, duration_s = 50, start_s = 700 }
        )";
        const Value outcome = outcome_of(scenario + cloud);
        EXPECT_EQ(outcome["completed"].integer(), 4) << limit;
        EXPECT_EQ(outcome["launches"].integer(), 4) << limit;
        EXPECT_LT(first_launch_of(outcome, "tpu"), 760) << limit;
    }
}

TEST(EqualPrice, APacedQueueGetsLargeHostsFromItsFirstStep) {
    const Value outcome = outcome_of(R"(
        node_types.tiny = { resources = { CPU = 1 }, price = 0.05 }
        node_types.huge = { resources = { CPU = 40 }, price = 2.0 }
        workloads.w = { resources = { CPU = 1 }, count = 2400, duration_s = 900 }
    )" + cloud);
    EXPECT_EQ(outcome["completed"].integer(), 2400);
    EXPECT_LT(outcome["peak_workers"].integer(), 120);
}

TEST(Spot, ANoticeBuysSmallerHostsIfNoLargeOneIsLeft) {
    const Value outcome = outcome_of(R"(
        node_types.spot = { resources = { CPU = 48 }, price = 0.9 }
        node_types.sixth = { resources = { CPU = 8 }, price = 0.4 }
        workloads.w = { kind = "actors", resources = { CPU = 2 }, count = 24, duration_s = 2000 }
    )" + cloud + R"(capacity = [{ types = ["spot"], from_s = 100 }]
                    preemptions = [{ types = ["spot"], at_s = 900 }])");
    EXPECT_LT(first_launch_of(outcome, "sixth"), 925);
    EXPECT_EQ(outcome["launches"].integer(), 1 + 6);
}

TEST(Spot, ThatNeverLastsGivesWayEvenToAFarDearerType) {
    const std::string scenario = R"(
        node_types.spot = { resources = { CPU = 2 }, price = 0.2 }
        workloads.w = { resources = { CPU = 2 }, count = 6, duration_s = 5000 }
        simulation.duration_s = 12000
    )" + cloud + R"(preemptions = [{ types = ["spot"], per_hour = 15 }])";
    for (const double price : {0.5, 2.0}) {
        const Value outcome =
            outcome_of(fmt::format("node_types.firm = {{ resources = {{ CPU = 2 }}, price = {} }}", price) + scenario);
        EXPECT_EQ(outcome["completed"].integer(), 6) << price;
        EXPECT_LT(outcome["launches"].integer(), 60) << price;
    }
}

}  // namespace
}  // namespace trimtab::host
