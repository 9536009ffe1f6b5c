// The monitor beside the real loop, on a virtual clock. tests/live has the page, the command and damaged files.
#include "tools/status/monitor.hpp"

#include <gtest/gtest.h>

#include "host/base/json.hpp"
#include "planner/planner.hpp"
#include "tests/support/rig.hpp"
#include "tests/support/support.hpp"
#include "tools/status/history_store.hpp"

namespace trimtab::tools {
namespace {

using test::cpus;
using test::default_plugin;
using test::type_with;

class Watched : public testing::Test, public test::Rig {
protected:
    void start(const std::vector<PluginSpec>& scorers = {default_plugin("scorer", "availability"),
                                                         default_plugin("scorer", "cost")}) {
        planner.emplace(default_plugin("policy", "hybrid"), scorers);
        plan = [this](const Rules& in_force, const Snapshot& snapshot) {
            return planner->plan(in_force, snapshot, Planner::Explain::if_launching);
        };
        decided = [this](const ScalingDecision& decision) { monitor->decided(decision); };
        loop.emplace(parts());
        monitor.emplace("prod", folder.path(), metrics, [this] { return now; });
    }

    void run(Seconds duration) {
        for (const Seconds end = now + duration; now < end;) {
            advance();
            loop->tick(now);
            monitor->ticked(*loop, *planner, now);
        }
    }

    Value get(const std::string& path = "/v1/status") {
        const Routes routes = monitor->routes(sections);
        return parse_json(std::ranges::find(routes, path, &Route::path)->answer({}).body, path).value();
    }

    /// Gives the time of the failure.
    Seconds fail_once(FailureKind kind) {
        cloud.on[Operation::Kind::launch] = [this, kind](const Operation& launch) {
            cloud.on.clear();
            return test::FakeCloud::fail(kind)(launch);
        };
        want(cpus(4), 1);
        while (loop->status().failures.empty()) run(step);
        return now;
    }

    test::TempFolder folder;
    Metrics metrics;
    StatusSections sections;
    std::optional<PackingPlanner> planner;
    std::optional<Monitor> monitor;
};

TEST_F(Watched, FollowsWorkFromWaitingToRemoval) {
    rules.node_types = {type_with("small", cpus(4), 0.1), type_with("dear", cpus(4), 5)};
    rules.node_types[0].max_workers = 3;
    rules.node_types[1].max_workers = 0;
    boot_time = 25;
    start();
    want(cpus(4), 5);
    want(cpus(64), 1);
    run(20);

    Value status = get();
    EXPECT_EQ(status["node_types"].items().at(0)["starting"].integer(), 3);
    EXPECT_EQ(status["cost_per_hour"].number(), 0.3);
    EXPECT_EQ(status["waiting_count"].integer(), 6);
    const Value capped = status["waiting"].items().at(0);
    EXPECT_EQ(capped["request"].text(), "{CPU: 4}");
    EXPECT_EQ(capped["on_the_way"].integer(), 3);
    EXPECT_EQ(capped["unmet"].integer(), 2);
    EXPECT_TRUE(capped["reason"].text().ends_with("; 3 of them: nodes are on the way"));
    EXPECT_TRUE(status["waiting"].items().at(1)["infeasible"].boolean());

    run(30);
    cluster.state.demand.clear();
    finish_tasks();
    run(60);
    status = get();
    const std::vector<Value>& decisions = status["decisions"].items();
    ASSERT_EQ(decisions.size(), 2);
    EXPECT_TRUE(decisions[0]["nodes"].items().at(0)["reason"].text().starts_with(
        "3 hosts at 0.1 an hour each, for 3 x {CPU: 4}"));
    EXPECT_EQ(decisions[0]["passed_over"].items().at(0)["type"].text(), "dear");
    EXPECT_EQ(decisions[1]["action"].text(), "remove");
    EXPECT_EQ(decisions[1]["count"].integer(), 3);
    EXPECT_EQ(decisions[1]["cost_per_hour"].number(), 0.3);
    for (const char* line : {"trimtab_launch_latency_seconds_bucket{NodeType=\"small\",le=\"20\"} 0\n",
                             "trimtab_launch_latency_seconds_bucket{NodeType=\"small\",le=\"30\"} 3\n",
                             "trimtab_launch_latency_seconds_count{NodeType=\"small\"} 3\n",
                             "trimtab_tick_duration_seconds_count 440\n"}) {
        EXPECT_NE(metrics.text().find(line), std::string::npos) << line;
    }
}

TEST_F(Watched, AProposedRemovalThatIsWithdrawnIsNoDecision) {
    start();
    want(cpus(4), 1);
    run(20);
    finish_tasks();
    while (loop->plan().terminate.empty()) run(step);
    want(cpus(4), 1);
    run(30);
    EXPECT_EQ(get()["decisions"].items().size(), 1);
}

TEST_F(Watched, LearnsFromTheScorerWhenAQuotaGroupWillBeTriedAgain) {
    rules.node_types = {type_with("a", cpus(4), 1), type_with("b", cpus(4), 2), type_with("c", cpus(4), 3)};
    rules.node_types[0].quota_group = rules.node_types[1].quota_group = "shared";
    start({default_plugin("scorer", "availability", Value::table({{"backoff_s", 47.0}, {"ttl_s", 333.0}})),
           default_plugin("scorer", "cost")});
    const Seconds failed = fail_once(FailureKind::quota);
    run(10);

    const Value avoided = get()["avoided"];
    ASSERT_EQ(avoided.items().size(), 2);
    for (const Value& type : avoided.items()) {
        EXPECT_TRUE(type["blocked"].boolean());
        EXPECT_NEAR(type["retry_at"].number(), failed + 47, 0.5);
        EXPECT_NEAR(type["until"].number(), failed + 333, 0.5);
    }
    EXPECT_NE(avoided.items()[1]["reason"].text().find("on a, which shares its quota"), std::string::npos);

    run(40);
    const Value later = get()["avoided"].items().at(0);
    EXPECT_FALSE(later["blocked"].boolean());
    EXPECT_FALSE(later["retry_at"].present());
    EXPECT_NEAR(later["until"].number(), failed + 333, 0.5);
    run(290);
    EXPECT_TRUE(get()["avoided"].items().empty());
}

TEST_F(Watched, WithoutThatScorerOnlyTheReconcilersPauseShows) {
    start({default_plugin("scorer", "cost")});
    const Seconds failed = fail_once(FailureKind::capacity);
    run(1);
    const Value paused = get()["avoided"].items().at(0);
    EXPECT_EQ(paused["retry_at"].number(), failed + 2);
    EXPECT_EQ(paused["until"].number(), failed + 2);
    run(3);
    EXPECT_TRUE(get()["avoided"].items().empty());
}

TEST_F(Watched, ListsOnlySoManyRowsOfWaitingWork) {
    start();
    for (int size = 1; size <= 80; ++size) want(cpus(100 + size), size);
    run(20);
    const Value status = get();
    EXPECT_EQ(status["waiting"].items().size(), 50);
    EXPECT_EQ(status["waiting"].items().at(0)["count"].integer(), 80);
    EXPECT_EQ(status["waiting_rows_left_out"].integer(), 30);
    EXPECT_EQ(status["waiting_count"].integer(), 80 * 81 / 2);
}

TEST_F(Watched, SamplesSeldomAtRestAndMissesNoBurst) {
    start();
    run(301);
    EXPECT_EQ(get("/v1/history")["samples"].items().size(), 6);
    want(cpus(64), 7);
    run(3);
    cluster.state.demand.clear();
    run(3);
    EXPECT_EQ(get("/v1/history")["samples"].items().back()["waiting"].integer(), 7);
}

TEST_F(Watched, AnOutageIsOneAlarmAndAGapInTheHistoryHoweverBrief) {
    start();
    want(cpus(64), 7);
    run(21);
    cluster.reachable = false;
    loop->set_alarm("report", "Cannot report to the cluster: there is no connection");
    run(1);
    EXPECT_FALSE(get()["waiting_count"].present());
    EXPECT_EQ(get()["alarms"].items().size(), 1);
    cluster.reachable = true;
    run(15);

    const std::vector<Value> samples = get("/v1/history")["samples"].items();
    const auto gap = std::ranges::find_if(samples, [](const Value& sample) { return !sample["reachable"].boolean(); });
    ASSERT_NE(gap, samples.end());
    EXPECT_FALSE((*gap)["waiting"].present());
    EXPECT_EQ(samples.back()["waiting"].integer(), 7);
}

TEST_F(Watched, ATracebackIsOneAlarmAndOneLineOfASection) {
    start();
    const std::string output = "It threw:\nTraceback (most recent call last):\n  File \"a\", line 1\nKeyError: 1";
    loop->set_alarm("plugins", output);
    sections = {{"plugins", [&] { return Value::list({Value::table({{"reason", output}})}); }}};
    run(1);
    EXPECT_EQ(get()["alarms"], Value::list({"It threw: KeyError: 1"}));
    EXPECT_EQ(get()["plugins"].items().at(0)["reason"].text(), "It threw: KeyError: 1");
}

TEST_F(Watched, ShowsTheSectionsThatArePresent) {
    start();
    sections = {{"here", [] { return Value(1); }}, {"absent", [] { return Value(); }}};
    const Value status = get();
    EXPECT_EQ(status["here"].integer(), 1);
    EXPECT_EQ(std::ranges::count(status.keys(), "absent"), 0);
}

TEST(HistoryStore, KeepsTheLatestEntriesInAFileThatStopsGrowing) {
    const test::TempFolder folder;
    const auto file = folder.path() / "history.sqlite";
    std::vector<std::uintmax_t> sizes;
    for (int run = 0; run < 10; ++run) {
        {
            HistoryStore history(file);
            for (int entry = 0; entry < 70; ++entry) {
                history.add(HistoryStore::Kind::event,
                            Value::table({{"n", run * 70 + entry}, {"text", std::string(500, 'x')}}));
            }
        }
        sizes.push_back(file_size(file));
    }
    EXPECT_LT(sizes.back(), sizes[2] * 5 / 4);
    const Value kept = parse_json(HistoryStore(file).json(HistoryStore::Kind::event), "events").value();
    ASSERT_EQ(kept.items().size(), 100);
    EXPECT_EQ(kept.items().front()["n"].integer(), 600);
    EXPECT_EQ(kept.items().back()["n"].integer(), 699);
}

}  // namespace
}  // namespace trimtab::tools
