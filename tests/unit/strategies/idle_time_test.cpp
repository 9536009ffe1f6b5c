#include "tests/unit/strategies/runs.hpp"
#include "trimtab/testing/strategy.hpp"

namespace trimtab::test {
namespace {

/// Thirty tasks of 200 s, each of which fills a node.
std::string one_task_every(int seconds) {
    return eight_cpus + "workloads.w = { resources = { CPU = 8 }, duration_s = 200, bursts = 30, every_s = " +
           std::to_string(seconds) + " }\n";
}

Seconds last_idle_time(const Simulated& run) {
    return run.times_of("terminate").back() - run.times_of("stop").back();
}

TEST(IdleTime, ANodeIsKeptThroughShortGaps) {
    const Simulated run = simulate(one_task_every(260));
    EXPECT_LE(run.figure("launches"), 2) << "the first task starts late, and overlaps the second";
    EXPECT_NEAR(last_idle_time(run), 70, 15) << "just long enough for gaps of 60 s";
}

TEST(IdleTime, ANodeLeavesAtOnceWhereGapsAreLong) {
    EXPECT_LT(last_idle_time(simulate(one_task_every(2000))), 20);
}

TEST(IdleTime, AWrittenTimeoutIsKeptTo) {
    EXPECT_NEAR(last_idle_time(simulate("idle_timeout_s = 300\n" + one_task_every(2000))), 302, 2);
}

class IdleNodes : public ::testing::Test {
protected:
    IdleNodes() {
        for (const double price : {1, 1, 10}) {
            const NodeType type{
                .name = std::to_string(round.fleet.types.size()), .resources = {{"CPU", one}}, .price = price};
            round.fleet.types.push_back({.node_type = type, .boot_time = 100});
            add_idle_node(round.fleet.types.size() - 1, 1);
        }
    }

    void add_idle_node(std::size_t type, Seconds idle) {
        FleetNode& node = testing::add_worker(round.fleet, type);
        node.idle = idle;
        node.age = 1000;
    }

    testing::StrategyBench bench{build_path("lib/trimtab/plugins/idle_time.so")};
    Round round;
};

TEST_F(IdleNodes, TheDearAndTheSurplusGoFirst) {
    add_idle_node(0, 5);
    const Advice advice = bench.advise(round);
    EXPECT_LT(advice.idle_timeout[2], advice.idle_timeout[0]);
    EXPECT_LT(advice.idle_timeout[3], advice.idle_timeout[0]);
    EXPECT_NEAR(advice.notes.at(2).saving, (300 - advice.idle_timeout[2]) * 10 / 3600, 1e-9);
}

TEST_F(IdleNodes, ItLeavesAloneAnEarlierChoiceAndATypeThatItHasNotSeenBoot) {
    round.fleet.types[1].boot_time = 0;
    Advice earlier = testing::StrategyBench::starting_advice(round);
    earlier.idle_timeout[0] = 7;
    EXPECT_THAT(bench.advise(round, earlier).idle_timeout, ::testing::ElementsAre(7, 300, ::testing::Lt(300)));
}

TEST_F(IdleNodes, ANodeStaysForTheMinuteThatIsPaidInAnyCase) {
    for (FleetType& type : round.fleet.types) type.boot_time = 2;
    round.fleet.nodes[0].age = 21;
    EXPECT_THAT(bench.advise(round).idle_timeout, ::testing::ElementsAre(40, 10, 10));
}

TEST_F(IdleNodes, WhatItHasLearnedSurvivesARestart) {
    const Advice before = bench.advise(round);
    for (FleetType& type : round.fleet.types) type.boot_time = 0;
    EXPECT_EQ(bench.restarted().advise(round).idle_timeout, before.idle_timeout);
}

}  // namespace
}  // namespace trimtab::test
