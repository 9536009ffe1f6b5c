// `schedule` under the real loop, on a scenario's calendar.
#include "host/base/file.hpp"
#include "tests/unit/simulation/scenario_runs.hpp"

namespace trimtab::host {
namespace {

constexpr Seconds hour = 3600;

std::vector<double> times_of(const std::string& kind, const Value& outcome) {
    std::vector<double> times;
    for (const Value& moment : outcome["timeline"].items()) {
        if (moment["kind"].text() == kind) times.push_back(moment["time_s"].number());
    }
    return times;
}

auto soon_after(Seconds time) {
    return ::testing::AllOf(::testing::Ge(time), ::testing::Le(time + 10));
}

TEST(OfficeHours, NobodyWaitsOnEitherSideOfTheChangeOfClocksAndTheWeekendIsFree) {
    const Value outcome = outcome_of(read_file(test::source_path("examples/scenarios/office-hours.toml"), 1));
    const Value& unscheduled = outcome["variants"].items().at(0);
    EXPECT_EQ(outcome["completed"].integer(), 320);
    EXPECT_EQ(outcome["wait_max_s"].number(), 0);
    EXPECT_GT(unscheduled["wait_median_s"].number(), 200);
    EXPECT_EQ(outcome["launches"].integer(), 8);
    // Monday's lead comes from Friday's boot time.
    EXPECT_THAT(times_of("launch", outcome),
                ::testing::ElementsAre(soon_after(8 * hour - 300), soon_after(79 * hour - 335)));
    EXPECT_NEAR(outcome["cost"].number(), 2 * 4 * 10.1 * 0.40, 0.2);
}

const std::string one_window = box + R"(
workloads.w = { resources = { CPU = 4 }, start_s = 9000, duration_s = 600 }
strategies = [{ plugin = 'schedule', lead_s = 60, windows = [{ days = 'fri', from = '08:00', until = '09:00', node_type = 'box', count = 2, as = '@' }] }]
simulation.duration_s = 36000
)";

Value outcome_from(const std::string& start, const std::string& kind = "minimum") {
    std::string scenario = one_window + "simulation.start = " + start + "\n" + cloud;
    return outcome_of(scenario.replace(scenario.find('@'), 1, kind));
}

TEST(ScenarioStart, IsADateOrTextWithOrWithoutAnOffset) {
    for (const std::string start : {"2026-03-27T06:00:00Z", "2026-03-27 06:00:00", "2026-03-27T07:00:00+01:00",
                                    "'2026-03-26 22:00-08:00'", "'2026-03-27t06:00'"}) {
        EXPECT_THAT(times_of("launch", outcome_from(start)), ::testing::ElementsAre(soon_after(2 * hour - 60)))
            << start;
    }
    EXPECT_THAT(times_of("launch", outcome_from("2026-03-27")).back(), soon_after(8 * hour - 60));
}

TEST(ScheduledCapacity, WorkUsesAMinimumButComesOnTopOfHeadroom) {
    const Value minimum = outcome_from("2026-03-27T06:00:00Z");
    const Value headroom = outcome_from("2026-03-27T06:00:00Z", "headroom");
    EXPECT_EQ(minimum["peak_workers"].integer(), 2);
    EXPECT_EQ(headroom["peak_workers"].integer(), 3);
    EXPECT_EQ(minimum["final_workers"].integer() + headroom["final_workers"].integer(), 0);
}

}  // namespace
}  // namespace trimtab::host
