#include "tests/unit/strategies/runs.hpp"
#include "trimtab/testing/strategy.hpp"

namespace trimtab::test {
namespace {

const std::string short_tasks =
    eight_cpus + "workloads.w = { resources = { CPU = 1 }, count = 600, duration_s = [5, 15] }\n";

TEST(Pacing, ABurstOfShortTasksBuysFewNodesAndEndsWithinAFewBoots) {
    const Simulated paced = simulate(short_tasks);
    EXPECT_LE(paced.figure("launches"), 8);
    EXPECT_LT(paced.figure("wait_max_s"), 400);
    EXPECT_LT(paced.figure("cost"), simulate(no_strategies + short_tasks).figure("cost") / 10);
    EXPECT_LE(paced.times_of("launch").front(), 1.01) << "the first node is never delayed";
}

TEST(Pacing, PatienceTradesMoneyAgainstWaiting) {
    const auto with = [](const std::string& patience) {
        return simulate("strategies = [{ plugin = 'pacing', patience = " + patience + " }]\n" + eight_cpus +
                        "workloads.w = { resources = { CPU = 1 }, count = 900, duration_s = [20, 40] }\n");
    };
    const std::array runs{with("0"), with("1"), with("4")};
    EXPECT_EQ(runs[0].figure("launches"), 113);
    for (const std::size_t later : {1, 2}) {
        EXPECT_LT(runs.at(later).figure("cost"), runs.at(later - 1).figure("cost"));
        EXPECT_GT(runs.at(later).figure("wait_p95_s"), runs.at(later - 1).figure("wait_p95_s"));
    }
}

TEST(Pacing, LongTasksSoonGetAllThatTheyAskFor) {
    const Simulated run =
        simulate(eight_cpus + "workloads.w = { resources = { CPU = 1 }, count = 200, duration_s = 1000 }");
    EXPECT_EQ(run.figure("launches"), 25);
    EXPECT_LT(run.figure("wait_max_s"), 270) << "two boots and a half";
}

TEST(Pacing, LongTasksAreNotMistakenForTheShortOnesBeforeThem) {
    const Simulated run = simulate(
        short_tasks + "workloads.later = { resources = { CPU = 1 }, count = 200, duration_s = 1000, start_s = 1500 }");
    EXPECT_LT(run.times_of("start").back(), 1500 + 270);
}

TEST(Pacing, ATypeThatBootsSlowlyDelaysNoOtherQueue) {
    const Simulated run = simulate(eight_cpus + R"(
node_types.gpu = { resources = { GPU = 1 }, price = 3, launch.boot_s = 1500 }
workloads.gpu = { resources = { GPU = 1 }, duration_s = 10 }
workloads.w = { resources = { CPU = 1 }, count = 200, start_s = 2000, duration_s = 1000 })");
    EXPECT_LT(run.times_of("start").back(), 2000 + 270);
}

TEST(Pacing, ActorsAndGangsAreNeverHeldBack) {
    const Simulated run = simulate(eight_cpus + R"(
workloads.actors = { kind = "actors", resources = { CPU = 1 }, count = 160, duration_s = 5 }
workloads.gangs = { kind = "gangs", bundles = [{ resources = { CPU = 8 }, count = 2 }], count = 5, duration_s = 5 })");
    EXPECT_EQ(run.figure("launches"), 30);
    EXPECT_LT(run.times_of("launch").back(), 2);
}

TEST(Pacing, ItRemembersHowLongTasksTookThroughARestart) {
    testing::StrategyBench bench(build_path("lib/trimtab/plugins/pacing.so"));
    const Resources cpu{{"CPU", one}};
    Round cold{.fleet = {.types = {{.node_type = {.name = "box", .resources = cpu, .price = 1}, .boot_time = 100}}},
               .waiting = {testing::waiting_tasks(cpu, 10'000)}};
    EXPECT_EQ(bench.advise(cold).admit.at(0), 200) << "twice the square root, to learn from";

    // One slot works off a queue, at a task every 15 s.
    testing::StrategyBench learner = bench.restarted();
    Round working = cold;
    testing::add_worker(working.fleet, 0, cpu);
    for (int left = 100; left >= 0; --left) {
        working.waiting = {testing::waiting_tasks(cpu, left)};
        if (left == 0) working.waiting.clear();
        learner.advance(15);
        learner.advise(working);
    }
    const Advice advice = learner.restarted().advise(cold);
    EXPECT_NEAR(static_cast<double>(advice.admit.at(0)), 10'000.0 * 15 / 150, 50);
    EXPECT_THAT(advice.notes.at(0).reason, ::testing::HasSubstr("last took about 1"));
    EXPECT_GT(advice.notes.at(0).saving, 0);
}

}  // namespace
}  // namespace trimtab::test
