#include "tests/unit/strategies/runs.hpp"

namespace trimtab::test {
namespace {

/// Each of two nodes keeps a long actor of 3 CPUs once a short one has ended.
std::string half_empty(const std::string& restartable) {
    return eight_cpus + R"(
workloads.short = { kind = "actors", resources = { CPU = 5 }, duration_s = 1000, bursts = 2, every_s = 300 }
[workloads.long]
kind = "actors"
resources = { CPU = 3 }
duration_s = 36000
bursts = 2
every_s = 300
restartable = )" +
           restartable;
}

const std::string spot_is_out_for_an_hour = R"(
node_types.spot = { resources = { CPU = 8 }, price = 0.3 }
node_types.steady = { resources = { CPU = 8 }, price = 1 }
providers.c.capacity = [{ types = ["spot"], until_s = 3600 }]
)";

const std::string six_services = R"(
workloads.w = { kind = "actors", resources = { CPU = 8 }, count = 6, duration_s = 36000, restartable = true, restart_s = 30 }
)";

TEST(Consolidation, TwoHalfEmptyNodesBecomeOne) {
    const Simulated run = simulate(half_empty("true"));
    EXPECT_EQ(run.figure("restarted"), 1);
    EXPECT_EQ(run.figure("launches"), 2);
    EXPECT_LT(run.hours_of("box"), 11);
}

TEST(Consolidation, WorkThatIsNotRestartableIsNeverTouched) {
    const Simulated run = simulate(half_empty("false"));
    EXPECT_EQ(run.figure("restarted"), 0);
    EXPECT_GT(run.hours_of("box"), 20);
}

TEST(Consolidation, WorkMovesToASmallerNodeOnlyOnceThatHasJoined) {
    const Simulated run = simulate("node_types.small = { resources = { CPU = 3 }, price = 0.45 }\n" + eight_cpus + R"(
workloads.short = { kind = "actors", resources = { CPU = 5 }, duration_s = 1000 }
workloads.long = { kind = "actors", resources = { CPU = 3 }, duration_s = 36000, restartable = true })");
    EXPECT_LT(run.hours_of("box"), 0.5);
    EXPECT_EQ(run.times_of("start").back(), run.times_of("stop").at(1)) << "it starts again as it is cut off";
}

TEST(Consolidation, ServicesReturnToSpotAFewAtATime) {
    const Simulated run = simulate(spot_is_out_for_an_hour + six_services);
    EXPECT_EQ(run.figure("launches"), 12) << "no flapping, and no like for like";
    EXPECT_EQ(run.figure("lost_work_s"), 6 * 30);
    EXPECT_LT(run.hours_of("steady"), 6 * 2);
    const std::vector<Seconds> cut_off = run.times_of("stop");
    for (std::size_t move = 2; move < 6; ++move) EXPECT_GE(cut_off[move] - cut_off[move - 2], 100) << "two at once";
}

TEST(Consolidation, AStreamOfTasksReturnsToSpotWithNoneCutOff) {
    const Simulated run =
        simulate(spot_is_out_for_an_hour +
                 "workloads.w = { resources = { CPU = 4 }, count = 400, over_s = 12000, duration_s = 110 }");
    EXPECT_EQ(run.figure("restarted"), 0);
    EXPECT_GT(run.hours_of("spot"), 0.8 * run.hours_of("steady"));
    EXPECT_LE(run.figure("launches"), 10);
}

TEST(Consolidation, ATypeThatTheScorersPreferIsNotReplacedByItself) {
    const Simulated run = simulate(R"(
node_types.spot = { resources = { CPU = 8 }, price = 0.3 }
node_types.steady = { resources = { CPU = 8 }, price = 1, priority = 1 }
workloads.tasks = { resources = { CPU = 8 }, count = 2, duration_s = 9000 })" +
                                   six_services);
    EXPECT_EQ(run.figure("launches"), 8);
}

TEST(Consolidation, ALargeNodeThatATrickleWouldKeepIsEmptied) {
    const std::string trickle = R"(
node_types.small = { resources = { CPU = 2 }, price = 0.25 }
node_types.large = { resources = { CPU = 64 }, price = 8 }
workloads.all_along = { resources = { CPU = 64 }, duration_s = 14400 }
workloads.once = { resources = { CPU = 60 }, duration_s = 600 }
workloads.trickle = { resources = { CPU = 1 }, count = 60, start_s = 200, over_s = 12000, duration_s = 390 }
)";
    const Simulated run = simulate(trickle);
    EXPECT_LT(run.hours_of("large"), 4 + 0.5);
    EXPECT_GT(simulate(no_strategies + trickle).hours_of("large"), 4 + 3);
    EXPECT_EQ(run.figure("restarted"), 0);
}

TEST(Consolidation, TasksThatSelectTheirTypeStayOnIt) {
    const Simulated run = simulate(R"(
node_types.spot = { resources = { CPU = 8 }, price = 0.3 }
node_types.steady = { resources = { CPU = 8 }, price = 1, labels.market = "steady", restartable = true }
workloads.w = { resources = { CPU = 2 }, selectors = [{ market.in = ["steady"] }], count = 8, over_s = 8000, duration_s = 3000 })");
    EXPECT_EQ(run.figure("restarted"), 0);
    EXPECT_EQ(run.figure("launches"), 1);
}

TEST(Consolidation, NoWorkIsTurnedAwayFromALargeNodeThatStaysOrWouldBeBoughtAgain) {
    for (const std::string key : {"priority", "min_workers"}) {
        const Simulated run = simulate("node_types.large = { resources = { CPU = 64 }, price = 8, " + key + R"( = 1 }
node_types.small = { resources = { CPU = 2 }, price = 0.25 }
changes = [{ at_s = 7000, node_types.large.min_workers = 0 }]
workloads.trickle = { resources = { CPU = 1 }, count = 30, start_s = 200, over_s = 6000, duration_s = 700 })");
        EXPECT_EQ(run.figure("launches"), 1) << key;
    }
}

TEST(Consolidation, ACordonIsLiftedForWorkThatHasNowhereElseToGo) {
    const Simulated run = simulate(eight_cpus + R"(
workloads.short = { resources = { CPU = 6 }, duration_s = 500, bursts = 2, every_s = 200 }
workloads.long = { resources = { CPU = 2 }, duration_s = 5000, bursts = 2, every_s = 200 }
workloads.late = { resources = { CPU = 6 }, count = 2, start_s = 2000, duration_s = 100 })");
    EXPECT_EQ(run.figure("launches"), 2);
    EXPECT_NEAR(run.times_of("start").back(), 2003, 2.9) << "one had to wait for the cordon";
}

}  // namespace
}  // namespace trimtab::test
