// What the loop says: alarms, log lines and each worker's events.
#include "tests/unit/loop/world.hpp"

namespace trimtab::test {
namespace {

using Telling = World;

TEST_F(Telling, ADeadHeadRayletIsAnAlarmEvenAfterARestart) {
    cluster.state.members.front().address = "10.0.0.1";
    grow_to(1);
    Member& head = cluster.state.members.front();
    head.state = Member::State::dead;
    head.head = false;
    run(2);
    EXPECT_THAT(alarm(), HasSubstr("head's raylet is dead"));
    restart();
    run(2);
    EXPECT_THAT(alarm(), HasSubstr("head's raylet is dead"));
    cluster.state.members.push_back({.id = "new head", .head = true});
    run(2);
    EXPECT_EQ(alarm(), "");
}

TEST_F(Telling, EachFailedBootIsOneWarningAndRepeatedOnesAnAlarm) {
    boot_time = 1e6;
    want(cpus(1), 1);
    for (const int failures : {1, 2}) {
        run_until(starting, 1);
        EXPECT_EQ(alarm(), "");
        FakeCloud::Vm& vm = cloud.vms.rbegin()->second;
        const std::string machine = vm.id;
        vm.state = Machine::State::stopped;
        vm.failure = Failure{FailureKind::boot, "no such module; see /logs/boot"};
        run_until([&] { return !cloud.vms.contains(machine); });
        EXPECT_EQ(logged("Machine " + machine + " of type small failed to boot: no such module; see /logs/boot"), 1);
        EXPECT_EQ(logged("failed to boot"), failures);
    }
    EXPECT_THAT(alarm(), HasSubstr("Every boot of type small is failing: no such module"));
    EXPECT_EQ(logged("Removing"), 0);
    boot_time = 3;
    run_until(running, 1, 400);
    EXPECT_EQ(alarm(), "");
}

TEST_F(Telling, AStuckDrainIsAnAlarmUntilItEnds) {
    grow_to(1);
    first_node().holds_actor = true;
    loop->steer(loop->workers().begin()->first, host::WorkerAction::drain);
    run(settings.drain_alarm - 5);
    EXPECT_EQ(alarm(), "");
    run(10);
    EXPECT_THAT(alarm(),
                HasSubstr("(" + cloud.vms.begin()->first + ") still draining after 300 s, waiting for an actor"));
    finish_tasks();
    run_until([&] { return workers() == 0; });
    EXPECT_EQ(alarm(), "");
}

TEST_F(Telling, WorkOfWhichNoneStartsIsAnAlarmButAQueueThatMovesIsNot) {
    rules.max_workers = 1;
    want(rules.node_types[0].resources, 10);
    for (int task = 0; task < 3; ++task) {
        run(settings.wait_alarm - 50);
        finish_tasks();
    }
    EXPECT_EQ(logged("has waited"), 0);
    run(settings.wait_alarm + 50);
    EXPECT_THAT(alarm(), testing::AllOf(HasSubstr("has waited for over 600 s"), HasSubstr("max_workers")));
    finish_tasks();
    run(5);
    EXPECT_EQ(alarm(), "");
}

TEST_F(Telling, RemovingIsLoggedOnlyOnceTheNodeHasAgreedAndNamesTheMachine) {
    rules.idle_timeout = 10;
    cluster.refuses_idle_drains = true;
    grow_to(1);
    const std::string machine = cloud.vms.begin()->first;
    finish_tasks();
    run_until([&] { return logged("Keeping machine " + machine) > 0; });
    EXPECT_EQ(logged("Removing"), 0);
    cluster.refuses_idle_drains = false;
    run_until([&] { return workers() == 0; });
    EXPECT_EQ(logged("Removing"), 1);
    EXPECT_EQ(logged("Removing 1 node(s) of type small (idle). Machines: " + machine), 1);
}

TEST_F(Telling, AWorkersEventsRunFromWhyItWasBoughtToItsEnd) {
    rules.idle_timeout = 10;
    std::vector<host::WorkerEvent> events;
    host::ControlLoop::Parts told = parts();
    told.worker_changed = [&](const host::WorkerEvent& event) { events.push_back(event); };
    loop.emplace(std::move(told));
    grow_to(1);
    finish_tasks();
    run_until([&] { return workers() == 0; });
    const auto event = [](WorkerState state, const char* reason = "") {
        return testing::AllOf(Field(&host::WorkerEvent::state, state),
                              Field(&host::WorkerEvent::reason, HasSubstr(reason)));
    };
    EXPECT_THAT(events, testing::IsSupersetOf({event(queued, "bought for 1 waiting"), event(running),
                                               event(releasing, "idle for 10 s"), event(terminated)}));
    EXPECT_THAT(events.back(), event(gone));
}

}  // namespace
}  // namespace trimtab::test
