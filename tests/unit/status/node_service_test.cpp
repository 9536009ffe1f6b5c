// The view of each worker beside the real loop, on a virtual clock. tests/live has it on real Ray.
#include "tools/status/node_service.hpp"

#include <gmock/gmock.h>

#include "host/api/http_error.hpp"
#include "host/base/json.hpp"
#include "planner/planner.hpp"
#include "tests/support/rig.hpp"
#include "tests/support/support.hpp"

namespace trimtab::tools {
namespace {

using testing::HasSubstr;

class Nodes : public testing::Test, public test::Rig {
protected:
    Nodes() {
        rules.node_types = {test::type_with("small", test::cpus(4), 0.5)};
        rules.idle_timeout = 60;
    }

    void restart() {
        service.reset();
        service.emplace(folder.path(), [this] { return now; });
        ControlLoop::Parts with_service = parts();
        with_service.worker_changed = [this](const WorkerEvent& event) { service->worker_changed(event); };
        loop.emplace(std::move(with_service));
    }

    void run_for(Seconds duration) {
        for (const Seconds end = now + duration; now < end;) {
            advance();
            loop->tick(now);
            service->ticked(*loop, planner, now);
        }
    }

    /// Of the route for every worker if `id` is empty.
    Value ask(const std::string& id = "") {
        const Route route = service->routes({}).at(id.empty() ? 0 : 1);
        auto reply = std::async(std::launch::async, [&] { return route.answer({id}); });
        while (reply.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready)
            service->checked(*loop, planner, now);
        return parse_json(reply.get().body, route.path).value();
    }

    Value only_worker() { return ask()["nodes"].items().at(0); }

    std::vector<std::string> states_of(const std::string& id) {
        const Value node = ask(id);
        std::vector<std::string> states;
        for (const Value& entry : node["history"].items()) states.push_back(entry["state"].text());
        return states;
    }

    test::TempFolder folder;
    PackingPlanner planner{test::default_plugin("policy", "hybrid"), {test::default_plugin("scorer", "cost")}};
    std::optional<NodeService> service;
};

TEST_F(Nodes, SayWhatKeepsAWorkerAtEachStage) {
    boot_time = 20;
    restart();
    want(test::cpus(3), 1);
    run_for(15);
    EXPECT_THAT(only_worker()["kept_by"].text(), HasSubstr("it is starting; it is needed for 1 x {CPU: 3}"));

    run_for(25);
    const Value busy = only_worker();
    EXPECT_EQ(busy["state"].text(), "running");
    EXPECT_EQ(busy["price"].number(), 0.5);
    EXPECT_EQ(busy["available"]["CPU"].number(), 1);
    EXPECT_NEAR(busy["age_s"].number() - busy["state_s"].number(), 20, 1);
    EXPECT_EQ(busy["work"].items().at(0)["resources"]["CPU"].number(), 3);
    EXPECT_EQ(ask(busy["id"].text())["machine"], busy["machine"]);

    cluster.reachable = false;
    run_for(1);
    EXPECT_THAT(only_worker()["kept_by"].text(), HasSubstr("unreachable"));
    EXPECT_FALSE(only_worker()["available"].present());
}

TEST_F(Nodes, IdleTimeRunsOnBetweenPlans) {
    restart();
    want(test::cpus(4), 1);
    run_for(20);
    finish_tasks();
    run_for(2);
    const int left = std::stoi(only_worker()["kept_by"].text());
    now += 7;
    EXPECT_THAT(only_worker()["kept_by"].text(), HasSubstr(std::to_string(left - 7) + " s of idle time left"));
}

TEST_F(Nodes, AHistoryOutlastsRestartsAndItsWorkerAndIsNotTheNextOnes) {
    restart();
    want(test::cpus(4), 1);
    run_for(20);
    const std::string first = only_worker()["machine"].text();
    restart();
    finish_tasks();
    run_for(120);
    const Value gone = ask(first);
    EXPECT_EQ(gone["state"].text(), "gone");
    EXPECT_THAT(gone["history"].items().at(0)["reason"].text(), HasSubstr("bought for 1 waiting"));
    EXPECT_THAT(to_json_line(gone["history"]), HasSubstr("idle for 60 s"));
    const std::vector<std::string> states = states_of(first);
    EXPECT_EQ(states.back(), "gone");

    // An empty journal gives out the same id again.
    restart();
    want(test::cpus(4), 1);
    run_for(20);
    EXPECT_THAT(states_of(only_worker()["machine"].text()),
                testing::ElementsAre("queued", "requested", "starting", "running"));
    EXPECT_EQ(states_of(first), states);
    EXPECT_THROW(ask("nobody"), HttpError);
}

TEST_F(Nodes, OneThatWaitedInTheQueueKeepsWhyItWasBoughtThoughARunEndedWithOthersThere) {
    settings.batch_size = settings.concurrency = 1;
    restart();
    want(test::cpus(4), 6);
    while (loop->workers().empty()) run_for(step);
    restart();
    run_for(60);
    const Value all = ask()["nodes"];
    ASSERT_EQ(all.items().size(), 6);
    for (const Value& node : all.items()) {
        EXPECT_THAT(states_of(node["id"].text()), testing::ElementsAre("queued", "requested", "starting", "running"));
    }
}

TEST(NodeHistory, AnIdThatADeletedJournalGivesOutAgainBeginsAnotherHistory) {
    const test::TempFolder folder;
    NodeHistory history(folder.path() / "nodes.sqlite");
    history.add({{1, 0, WorkerState::running, "", "small", "a"}, {2, 0, WorkerState::running, "", "small", "b"}});
    history.add({{1, 1, WorkerState::starting, "adopted", "small", "c"}});
    history.keep_only({{.worker = 1, .machine = "c"}});
    EXPECT_EQ(history.of(1).items().size(), 1);
    EXPECT_TRUE(history.of(2).items().empty());
    EXPECT_EQ(history.find("a")["history"].items().at(0)["state"].text(), "running");
}

TEST(NodeHistory, IsBoundedAndKeepsWhyALiveWorkerWasBought) {
    const test::TempFolder folder;
    NodeHistory history(folder.path() / "nodes.sqlite");
    std::vector<NodeHistory::Entry> entries;
    entries.reserve(80);
    for (int turn = 0; turn < 80; ++turn) entries.push_back({1, 0, WorkerState::running, std::to_string(turn)});
    for (int id = 2; id < NodeHistory::most_gone_workers + 3; ++id) {
        for (const WorkerState state : {WorkerState::running, WorkerState::gone})
            entries.push_back({id, static_cast<Seconds>(id), state, "", "small", std::to_string(id)});
    }
    history.add(std::move(entries));

    const Value kept = history.of(1);
    ASSERT_EQ(kept.items().size(), NodeHistory::most_entries);
    EXPECT_EQ(kept.items().front()["reason"].text(), "0");
    EXPECT_EQ(kept.items().back()["reason"].text(), "79");
    EXPECT_FALSE(history.find("2").present());
    EXPECT_TRUE(history.find("3").present());
}

}  // namespace
}  // namespace trimtab::tools
