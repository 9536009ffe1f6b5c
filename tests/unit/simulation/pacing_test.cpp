// When the simulated loop ticks, and when a run ends.
#include "tests/unit/simulation/scenario_runs.hpp"
#include "tools/simulator/tick_schedule.hpp"

namespace trimtab::tools {
namespace {

class Pacing : public testing::Test {
protected:
    Pacing() { tick(); }

    /// Goes to the next tick, and returns its time.
    Seconds tick(Seconds cost = 0) {
        event_queue.advance_to(tick_schedule.next());
        tick_schedule.begin_tick(cost);
        return event_queue.elapsed();
    }

    EventQueue event_queue;
    TickSchedule tick_schedule{event_queue, 2};
};

TEST_F(Pacing, NewsIsSeenAtTheNextReport) {
    EXPECT_EQ(tick_schedule.next(), never);
    event_queue.advance_to(event_queue.start() + 6.5);
    tick_schedule.news();
    EXPECT_EQ(tick(), 8);
    EXPECT_EQ(tick_schedule.next(), never);
}

TEST_F(Pacing, AnAnswerIsSeenAtOnceAndADeadlineIsKept) {
    event_queue.advance_to(event_queue.start() + 0.5);
    tick_schedule.wake();
    EXPECT_EQ(tick(), 0.5);
    tick_schedule.wake();
    EXPECT_GT(tick(), 0.5) << "the clock always moves";
    tick_schedule.wake_at(event_queue.start() + 2.5);
    EXPECT_NEAR(tick(), 2.5, 0.01);
}

TEST_F(Pacing, CostlyTicksArePromptUntilTheSavingsOfAQuietSpellAreSpent) {
    for (const Seconds began : {1000, 100'000}) {
        event_queue.advance_to(event_queue.start() + began);
        for (int count = 0; count < 30; ++count) {
            tick_schedule.wake();
            EXPECT_NEAR(tick(30), began + std::max(0, count * 30 - 600), 0.1);
        }
    }
}

TEST(Pace, OnlyALargeClusterIsHeldToFewerTicks) {
    const auto ticks = [](const std::string& workers, const std::string& paced) {
        return outcome_of("simulation = { duration_s = 900, paced = " + paced + " }\n" +
                          "node_types.box = { resources = { CPU = 1 }, min_workers = " + workers + " }\n" +
                          "workloads.w = { resources = { GPU = 1 }, count = 50, over_s = 50, duration_s = 1 }\n" +
                          cloud + "boot_jitter_s = 800")["ticks"]
            .integer();
    };
    EXPECT_EQ(ticks("100", "true"), ticks("100", "false"));
    EXPECT_LT(ticks("250", "true"), 320) << "5 s apart, and ten minutes saved";
    EXPECT_GT(ticks("250", "false"), 400);
}

TEST(Pace, ABacklogThatALimitHoldsTakesFewTicksYetNewWorkIsSeenAtOnce) {
    const Value outcome = outcome_of(R"(
node_types.box = { resources = { CPU = 4 }, max_workers = 1 }
node_types.gpu = { resources = { GPU = 1 } }
workloads.backlog = { resources = { CPU = 4 }, count = 3000, duration_s = 2 }
workloads.late = { resources = { GPU = 1 }, duration_s = 1, start_s = 3000.5 }
)" + cloud);
    EXPECT_EQ(outcome["completed"].integer(), 3001);
    EXPECT_LT(outcome["ticks"].integer(), 800);
    const auto& timeline = outcome["timeline"].items();
    const auto launch =
        std::ranges::find_if(timeline, [](const Value& each) { return each["subject"].text() == "gpu"; });
    EXPECT_NEAR(timeline.at(launch - timeline.begin())["time_s"].number(), 3001, 0.1);
}

TEST(Ending, WorkThatIsAlwaysPreemptedStallsUnlessItKeepsItsProgress) {
    const auto with_kind = [](const std::string& kind) {
        return outcome_of(box + "workloads.w = { resources = { CPU = 1 }, duration_s = 20000, kind = '" + kind +
                          "' }\n" + cloud + "preemptions = [{ per_hour = 60, notice_s = 10 }]");
    };
    const Value task = with_kind("tasks");
    EXPECT_EQ(task["ending"].text(), "stalled");
    EXPECT_EQ(task["restarted"].integer(), 100);
    const Value actor = with_kind("actors");
    EXPECT_EQ(actor["ending"].text(), "done");
    EXPECT_GT(actor["restarted"].integer(), 100);
}

}  // namespace
}  // namespace trimtab::tools
