// No state is waited in for ever.
#include "tests/unit/loop/world.hpp"

namespace trimtab::test {
namespace {

using Timeouts = World;

TEST_F(Timeouts, ASilentLaunchIsCancelledRepeatedAndAtLastGivenUp) {
    settings.call_timeout = 10;
    settings.launch_timeout = 25;
    settings.batch_size = settings.concurrency = 1;
    cloud.on[Kind::launch] = cloud.hold();
    want(cpus(4), 2);
    run_until(doubtful, 1);
    EXPECT_EQ(cloud.cancels, 3);
    EXPECT_THAT(loop->status().failures, failure_of(FailureKind::other));
    run_until([&] { return workers() == 0; }, settings.list_settle + 2);
}

TEST_F(Timeouts, AHostThatStaysQueuedIsPlannedAgain) {
    settings.launch_timeout = 20;
    settings.batch_size = settings.concurrency = 1;
    cloud.on[Kind::launch] = cloud.hold();
    want(cpus(4), 2);
    run(25);
    EXPECT_EQ(count(queued), 1);
    EXPECT_THAT(cluster.reports.back().pending,
                ElementsAre(Field(&PendingHost::age, testing::Gt(20)), Field(&PendingHost::age, testing::Lt(5))));
}

TEST_F(Timeouts, ADrainedNodeThatHasNoWorkYetStays) {
    cluster.drained_nodes_leave = false;
    grow_to(1);
    finish_tasks();
    run_until(draining, 1);
    run(settings.drain_timeout - 1);
    EXPECT_THAT(terminations(), IsEmpty());
    run(2);
    EXPECT_THAT(cloud.vms, IsEmpty());
}

TEST_F(Timeouts, APromiseThatIsNotKept) {
    settings.launch_timeout = 20;
    cloud.on[Kind::launch] = [](const Operation&) { return Result{.promised = 1}; };
    want(cpus(4), 1);
    run_until(promised, 1);
    run_until(promised, 0, 21);
    EXPECT_THAT(loop->status().failures, failure_of(FailureKind::other));
}

TEST_F(Timeouts, APromiseOutlastsAPauseOfTheProcess) {
    boot_time = 1e6;
    cloud.on[Kind::launch] = [&](const Operation& launch) {
        cloud.create(launch.node_type);
        return Result{.promised = 1};
    };
    cloud.list_lag = 5;
    want(cpus(4), 1);
    run_until(promised, 1);
    now += settings.launch_timeout;
    run(10);
    EXPECT_THAT(loop->status().failures, IsEmpty());
    EXPECT_EQ(cloud.created, 1);
}

TEST_F(Timeouts, AMachineThatNeverJoins) {
    settings.boot_timeout = 20;
    boot_time = 1e6;
    want(cpus(4), 2);
    run(20);
    EXPECT_THAT(cloud.vms, SizeIs(2));
    run(2);
    EXPECT_THAT(cloud.vms, IsEmpty());
    EXPECT_THAT(loop->status().failures, failure_of(FailureKind::boot));
}

TEST_F(Timeouts, AnUnansweredIdleDrainKeepsTheNodeAndAnyOtherIsRepeated) {
    cluster.answers_drains = false;
    grow_to(1);
    finish_tasks();
    run_until(releasing, 1);
    run_until(running, 1, settings.drain_timeout + 1);
    rules.max_workers = 0;
    loop->set_rules(rules);
    run(2 * settings.drain_timeout);
    EXPECT_THAT(cluster.drains, SizeIs(3));
    EXPECT_THAT(terminations(), IsEmpty());
}

TEST_F(Timeouts, AMachineThatOutlivesItsTerminationIsTerminatedAgain) {
    settings.terminate_timeout = 20;
    cloud.on[Kind::terminate] = [](const Operation&) { return Result{}; };
    grow_to(1);
    finish_tasks();
    run_until(terminated, 1);
    cloud.on.clear();
    run_until([&] { return workers() == 0; }, 25);
    EXPECT_THAT(cloud.vms, IsEmpty());
}

TEST_F(Timeouts, AClockThatIsSetBackStallsNothing) {
    grow_to(1);
    finish_tasks();
    now -= 86'400;
    run_until([&] { return workers() == 0; }, 30);
}

TEST_F(Timeouts, AnAcceptedIdleDrainEndsThoughTheClusterShowsNoIdleTime) {
    cluster.drained_nodes_leave = cluster.times_draining_nodes = false;
    grow_to(1);
    finish_tasks();
    run_until(draining, 1);
    run(settings.drain_timeout + 1);
    EXPECT_THAT(cloud.vms, IsEmpty());
}

TEST_F(Timeouts, AnAcceptedIdleDrainEndsNoNodeThatShowsWork) {
    cluster.drained_nodes_leave = cluster.times_draining_nodes = false;
    grow_to(1);
    finish_tasks();
    run_until(draining, 1);
    first_node().available.clear();
    run(3 * settings.drain_timeout);
    EXPECT_THAT(terminations(), IsEmpty());
}

TEST_F(Timeouts, AnyOtherDrainThatDragsOnIsReportedOnceAndEndsNothing) {
    cluster.drained_nodes_leave = cluster.times_draining_nodes = false;
    grow_to(1);
    rules.max_workers = 0;
    loop->set_rules(rules);
    run_until(draining, 1);
    finish_tasks();
    run(2 * settings.terminate_timeout);
    EXPECT_THAT(terminations(), IsEmpty()) << "it may hold objects, or actors that ask for nothing";
    EXPECT_EQ(logged("still draining after"), 1);
}

TEST_F(Timeouts, BriefOutagesOfTheClusterPutOffNoTimeoutForEver) {
    settings.boot_timeout = 200;
    boot_time = 1e6;
    want(cpus(4), 1);
    for (int minute = 0; minute < 5; ++minute) {
        run(59);
        cluster.reachable = false;
        run(1);
        cluster.reachable = true;
    }
    EXPECT_FALSE(cloud.vms.contains("cloud-1000"));
}

TEST_F(Timeouts, ATerminationThatIsAlwaysThrottledRaisesTheAlarm) {
    cloud.on[Kind::terminate] = FakeCloud::fail(FailureKind::throttled);
    grow_to(1);
    finish_tasks();
    run_until(terminating, 1);
    run(settings.terminate_timeout + 1);
    EXPECT_THAT(alarm(), HasSubstr("terminate 1 machine"));
}

}  // namespace
}  // namespace trimtab::test
