// `trimtab simulate`, as a user runs it.
#include <gmock/gmock.h>

#include "host/base/json.hpp"
#include "tests/support/support.hpp"

namespace trimtab::host {
namespace {

using testing::ContainsRegex;
using testing::ElementsAre;
using testing::HasSubstr;

const std::string sold_out = test::source_path("examples/scenarios/sold-out.toml");

Value outcome_of(const test::Finished& finished) {
    EXPECT_EQ(finished.status, 0) << finished.err;
    return parse_json(finished.out, "output").value();
}

std::vector<std::string> story_of(const Value& outcome) {
    std::vector<std::string> story;
    for (const Value& moment : outcome["timeline"].items()) {
        story.push_back(moment["kind"].text() + " " + std::to_string(moment["count"].integer()) + " " +
                        moment["subject"].text());
    }
    return story;
}

/// `top` holds top-level keys; `rest` continues a workload of eight one-minute tasks, which fill two nodes.
test::Finished run(const std::string& top, const std::string& rest = "") {
    const test::TempFolder folder;
    const std::string scenario = top + R"(
[node_types.box]
resources = { CPU = 4 }
price = 3.6
[providers.cloud]
plugin = "sim"
boot_s = 30
[workloads.batch]
resources = { CPU = 1 }
count = 8
duration_s = 60
)" + rest;
    return test::run_trimtab({"simulate", folder.write("s.toml", scenario), "--format", "json"});
}

TEST(SoldOut, ThreeTypesFailInTurnAndTheFourthServesTheWork) {
    const Value outcome = outcome_of(test::run_trimtab({"simulate", sold_out, "--format", "json"}));
    EXPECT_THAT(
        story_of(outcome),
        ElementsAre("arrive 48 render", "launch 12 spot-a", "fail 12 spot-a", "skip 1 spot-a", "launch 12 spot-b",
                    "fail 12 spot-b", "skip 1 spot-b", "launch 12 spot-c", "fail 12 spot-c", "skip 1 spot-c",
                    "launch 12 spot-d", "join 12 spot-d", "finish 48 ", "terminate 12 spot-d"));
    EXPECT_EQ(outcome["completed"].integer(), 48);
    EXPECT_EQ(outcome["types"].items().at(3)["completed"].integer(), 48);
    EXPECT_EQ(outcome["failed_launches"].integer(), 3);
    EXPECT_EQ(outcome["final_workers"].integer(), 0);
    EXPECT_LT(outcome["wait_max_s"].number(), 80);  // a boot, and three refusals of eight seconds each
}

TEST(SoldOut, TellsItsStoryInPlainText) {
    const test::Finished finished = test::run_trimtab({"simulate", sold_out});
    EXPECT_THAT(finished.out, ContainsRegex("fail +12 x spot-c +capacity: no spot machines left"));
    EXPECT_THAT(finished.out, ContainsRegex("skip +spot-c +vetoed by availability"));
    EXPECT_THAT(finished.out, ContainsRegex("terminate +12 x spot-d +idle for 120 s"));
    EXPECT_THAT(finished.out, HasSubstr("48 of 48 tasks completed"));
    EXPECT_EQ(finished.out.find('\x1b'), std::string::npos);
    EXPECT_EQ(finished.err, "");
}

TEST(SpotOutage, TheDayCostsFarLessWithTheStrategiesThanWithout) {
    const std::string day = test::source_path("examples/scenarios/spot-outage.toml");
    const Value with = outcome_of(test::run_trimtab({"simulate", day, "--format", "json"}));
    const Value& without = with["variants"].items().at(0);
    EXPECT_EQ(with["completed"], with["submitted"]);
    EXPECT_LT(with["cost"].number(), 0.6 * without["cost"].number());
}

TEST(Simulate, EqualSeedsGiveEqualBytes) {
    const auto with_seed = [](const std::string& seed) {
        return test::run_trimtab({"simulate", sold_out, "--seed", seed, "--format", "json"});
    };
    EXPECT_EQ(with_seed("7").out, with_seed("7").out);
    EXPECT_NE(outcome_of(with_seed("7"))["cost"], outcome_of(with_seed("8"))["cost"]);
    EXPECT_EQ(outcome_of(with_seed("9223372036854775807"))["seed"].integer(), unlimited);
    EXPECT_EQ(with_seed("9223372036854775808").status, 2);
}

TEST(Simulate, AMachineIsPaidForFromLaunchToTermination) {
    for (const int idle_timeout : {10, 100, 5000}) {
        const Value outcome = outcome_of(run("idle_timeout_s = " + std::to_string(idle_timeout)));
        EXPECT_EQ(outcome["launches"].integer(), 2);
        EXPECT_NEAR(outcome["wait_p95_s"].number(), 31, 1.5);
        EXPECT_NEAR(outcome["cost"].number(), 2 * (30 + 60 + idle_timeout + 3) * 0.001, 0.005);
        EXPECT_EQ(outcome["final_workers"].integer(), 0);
    }
}

TEST(Simulate, ALimitMakesWorkWaitAndTheTimelineSaysSo) {
    const Value outcome = outcome_of(run("max_workers = 1"));
    EXPECT_EQ(outcome["peak_workers"].integer(), 1);
    EXPECT_EQ(outcome["completed"].integer(), 8);
    EXPECT_NEAR(outcome["wait_max_s"].number(), 91, 1.5);
    EXPECT_THAT(story_of(outcome), testing::Contains("unmet 4 {CPU: 1}"));
}

TEST(Simulate, ASoldOutTypeIsTriedAgainUntilItIsBack) {
    const Value outcome = outcome_of(run("", "[[providers.cloud.capacity]]\nuntil_s = 1000"));
    EXPECT_EQ(outcome["completed"].integer(), 8);
    EXPECT_GT(outcome["failed_launches"].integer(), 1);
    EXPECT_NEAR(outcome["wait_max_s"].number(), 1185, 160);
}

TEST(Simulate, EndsWhenWorkCanNeverRunOrTimeIsUp) {
    const Value stalled = outcome_of(run("", "selectors = [{ zone = { in = ['moon'] } }]"));
    EXPECT_EQ(stalled["ending"].text(), "stalled");
    EXPECT_EQ(stalled["launches"].integer(), 0);
    EXPECT_EQ(stalled["wait_median_s"].number(), 3600);

    const Value cut = outcome_of(run("simulation.duration_s = 50"));
    EXPECT_EQ(cut["ending"].text(), "time_up");
    EXPECT_EQ(cut["duration_s"].number(), 50);
    EXPECT_NEAR(cut["cost"].number(), 0.12, 1e-6) << "each is billed for a minute at least";
}

TEST(Simulate, AQuietDayTakesFewTicks) {
    const Value outcome = outcome_of(run("simulation.duration_s = 86400"));
    EXPECT_EQ(outcome["ending"].text(), "done");
    EXPECT_LT(outcome["ticks"].integer(), 3500);
}

TEST(Simulate, WorkThatFitsTheHeadBuysNothing) {
    const Value outcome = outcome_of(run("simulation.head_resources = { CPU = 2 }", "over_s = 800"));
    EXPECT_EQ(outcome["launches"].integer(), 0);
    EXPECT_EQ(outcome["duration_s"].number(), 760);
}

}  // namespace
}  // namespace trimtab::host
