// Drains, protection, pauses and taking the cluster down.
#include "tests/unit/loop/advised_world.hpp"

namespace trimtab::test {
namespace {

using host::Mode;
using host::WorkerAction;

class Steering : public AdvisedWorld {
public:
    Steering() {
        use({});
        rules.idle_timeout = 10;
    }

    void steer_first(WorkerAction action) { loop->steer(loop->workers().begin()->first, action); }
    void run_until_empty() {
        run_until([&] { return loop->has_no_worker(); });
        EXPECT_THAT(cloud.vms, IsEmpty());
    }
};

TEST_F(Steering, ADrainWaitsForWorkWhateverForceAfterSaysAndOutlastsARestart) {
    settings.force_after = 5;
    grow_to(1);
    steer_first(WorkerAction::drain);
    restart();
    run(100);
    EXPECT_EQ(count(draining), 1);
    EXPECT_THAT(cluster.drains, ElementsAre(Field(&Drain::deadline, 0)));
    finish_tasks();
    run_until_empty();
    EXPECT_EQ(busy_terminations, 0);
}

TEST_F(Steering, ADrainLiftsTheDeadlineOfALoweredLimit) {
    settings.force_after = 60;
    grow_to(1);
    rules.max_workers = 0;
    restart();
    run_until(draining, 1);
    steer_first(WorkerAction::drain);
    run(200);
    EXPECT_EQ(count(draining), 1);
    EXPECT_EQ(busy_terminations, 0);
}

TEST_F(Steering, ADrainTakesAWholeSliceAndKillsNoneOfIt) {
    settings.force_after = 5;
    rules.node_types[0].hosts = 2;
    grow_to(2);
    steer_first(WorkerAction::drain);
    run(100);
    EXPECT_EQ(count(draining), 2);
    finish_tasks();
    run_until_empty();
    EXPECT_EQ(busy_terminations, 0);
}

TEST_F(Steering, AProtectedNodeOutlastsIdlenessALimitAndARestartWithoutBusyPlanning) {
    grow_to(2);
    steer_first(WorkerAction::protect);
    const std::string kept = loop->workers().begin()->second.machine_id;
    rules.max_workers = 0;
    restart();
    finish_tasks();
    run(100);
    EXPECT_THAT(cloud.vms, ElementsAre(testing::Key(kept)));
    const std::int64_t plans = loop->plans();
    run(100);
    EXPECT_LE(loop->plans() - plans, 11);
    EXPECT_EQ(alarm(), "");
    steer_first(WorkerAction::unprotect);
    run_until_empty();
}

TEST_F(Steering, AProtectedNodeDoesNotGiveWay) {
    rules.max_workers = 1;
    rules.node_types.push_back(type_with("huge", cpus(512), 128));
    grow_to(1);
    steer_first(WorkerAction::protect);
    finish_tasks();
    want(cpus(512), 1);
    run(100);
    EXPECT_THAT(cluster.drains, IsEmpty());
    steer_first(WorkerAction::unprotect);
    run_until([&] { return cloud.created == 2; });
}

TEST_F(Steering, NoStrategyCordonsOrReplacesANodeThatIsProtectedOrPaused) {
    grow_to(1);
    steer_first(WorkerAction::protect);
    first_node().can_cordon = true;
    use({[](const Round&, Advice& advice) {
        advice.cordon.back() = 1;
        advice.replace.push_back({.nodes = {1}, .timeout = 100});
    }});
    run(60);
    loop->set_mode(Mode::paused);
    steer_first(WorkerAction::unprotect);
    run(60);
    EXPECT_THAT(cluster.drains, IsEmpty());
    loop->set_mode(Mode::scaling);
    run_until([&] { return logged("Replacing 1") == 1; });
}

TEST_F(Steering, APauseLaunchesAndRemovesNothingUntilItIsResumed) {
    rules.node_types.push_back(type_with("huge", cpus(512), 128));
    settings.orphan_timeout = 20;
    grow_to(2);
    loop->set_mode(Mode::paused);
    restart();
    finish_tasks();
    first_node().state = Member::State::dead;
    want(cpus(512), 1);
    run(60);
    EXPECT_THAT(loop->plan().unmet, ElementsAre(Field(&host::Unmet::reason, HasSubstr("trimtab resume"))));
    EXPECT_THAT(cluster.reports.back().infeasible, IsEmpty());
    cluster.reachable = false;
    run(60);
    cluster.reachable = true;
    EXPECT_EQ(cloud.created, 2);
    EXPECT_THAT(cluster.drains, IsEmpty());
    EXPECT_EQ(logged("Removing"), 0);
    EXPECT_THAT(terminations(), IsEmpty());
    loop->set_mode(Mode::scaling);
    run_until([&] { return cloud.created == 3 && cloud.vms.size() == 1; });
}

TEST_F(Steering, ADrainIsCarriedOutDuringAPause) {
    grow_to(1);
    loop->set_mode(Mode::paused);
    finish_tasks();
    steer_first(WorkerAction::drain);
    run_until_empty();
}

TEST_F(Steering, DownWaitsForWorkOverridesProtectionAndMinimumsAndLastsUntilResumed) {
    settings.force_after = 5;
    rules.node_types[0].min_workers = 1;
    grow_to(2);
    steer_first(WorkerAction::protect);
    loop->set_mode(Mode::down);
    run(60);
    restart();
    run(60);
    EXPECT_THAT(terminations(), IsEmpty());
    finish_tasks();
    run_until_empty();
    run(60);
    EXPECT_EQ(cloud.created, 2);
    EXPECT_EQ(busy_terminations, 0);
    loop->set_mode(Mode::scaling);
    run_until(running, 1);
}

TEST_F(Steering, DownAwaitsALaunchThatIsUnderWay) {
    cloud.on[Kind::launch] = cloud.hold();
    want(cpus(1), 1);
    run_until(requested, 1);
    loop->set_mode(Mode::forced_down);
    run(5);
    EXPECT_FALSE(loop->has_no_worker());
    cloud.release();
    run_until_empty();
    EXPECT_EQ(cloud.created, 1);
}

TEST_F(Steering, OnlyAForcedDownGoesOnWithoutTheCluster) {
    grow_to(2);
    cluster.reachable = false;
    loop->set_mode(Mode::down);
    run(600);
    EXPECT_THAT(terminations(), IsEmpty());
    cloud.create(rules.node_types[0]);
    loop->set_mode(Mode::forced_down);
    restart();
    run_until_empty();
}

TEST_F(Steering, AForcedDownRepeatsATerminationWithoutTheCluster) {
    grow_to(1);
    cluster.reachable = false;
    cloud.on[Kind::terminate] = [](const Operation&) { return Result{}; };
    loop->set_mode(Mode::forced_down);
    run_until(terminated, 1);
    cloud.on.clear();
    run(settings.terminate_timeout);
    run_until_empty();
}

TEST_F(Steering, TheForceOfADownEndsWithItsLastWorker) {
    grow_to(1);
    loop->set_mode(Mode::forced_down);
    run_until_empty();
    EXPECT_EQ(journal.load().mode, Mode::down);
    cluster.state.rival = Rival::present;
    cloud.create(rules.node_types[0]);
    run(600);
    EXPECT_EQ(cloud.vms.size(), 1);
}

TEST_F(Steering, ResumingSparesWhatAForcedDownHasYetToTerminate) {
    grow_to(1);
    cloud.on[Kind::terminate] = FakeCloud::fail(FailureKind::other);
    loop->set_mode(Mode::forced_down);
    run(5);
    loop->set_mode(Mode::scaling);
    cloud.on.clear();
    run(100);
    EXPECT_EQ(busy_terminations, 0);
    EXPECT_EQ(count(draining), 1);
}

TEST_F(Steering, AnOrderThatCannotBeJournalledSaysSo) {
    grow_to(1);
    journal.broken = true;
    EXPECT_ANY_THROW(loop->set_mode(Mode::paused));
    journal.broken = false;
    run(5);
    EXPECT_EQ(journal.load().mode, Mode::paused);
}

}  // namespace
}  // namespace trimtab::test
