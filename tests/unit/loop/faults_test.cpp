// What the loop does when a provider, the cluster, the journal or the process itself fails.
#include <cmath>
#include <random>

#include "tests/unit/loop/world.hpp"

namespace trimtab::test {
namespace {

using enum WorkerState;
using Kind = Operation::Kind;
using testing::ElementsAre;
using testing::Field;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::SizeIs;

using Providers = World;
using Timeouts = World;
using Clusters = World;
using Restarts = World;

auto failure_of(FailureKind kind, std::int64_t count = 1) {
    return ElementsAre(testing::AllOf(Field(&Failure::kind, kind), Field(&Failure::count, count)));
}

TEST_F(Providers, APartialGrantIsKeptAndTheRestGoesElsewhereAtOnce) {
    rules.node_types.push_back(type_with("dear", cpus(4), 2));
    settings.batch_size = 3;
    settings.concurrency = 1;
    cloud.on[Kind::launch] = [&](Operation launch) {
        if (launch.node_type.name == "dear") return cloud.perform(launch);
        launch.count = 1;
        Result result = cloud.perform(launch);
        result.failure = Failure{FailureKind::capacity, "sold out"};
        return result;
    };
    want(cpus(4), 5);
    run_until([&] { return launches().size() == 1; });
    tick();
    EXPECT_EQ(launches().at(1).node_type.name, "dear");
    run_until(running, 5);
    EXPECT_EQ(loop->status().workers["small"][running], 1);
    EXPECT_THAT(cluster.reports.back().failures, failure_of(FailureKind::capacity));
}

TEST_F(Providers, FailuresCountInRoundsUntilAHostJoins) {
    settings.batch_size = 1;
    cloud.on[Kind::launch] = FakeCloud::fail(FailureKind::quota);
    want(cpus(4), 3);
    run(40);
    EXPECT_THAT(launches(), SizeIs(6));
    EXPECT_THAT(loop->status().failures, failure_of(FailureKind::quota, 2));
    cloud.on.clear();
    run_until(running, 3, 100);
    EXPECT_THAT(loop->status().failures, IsEmpty());
}

TEST_F(Providers, AFailingTypeIsPausedWhateverTheScorersSay) {
    plan = [usual = plan](const host::Rules& in_force, host::Snapshot snapshot) {
        snapshot.failures.clear();
        return usual(in_force, snapshot);
    };
    cloud.on[Kind::launch] = FakeCloud::fail(FailureKind::other);
    want(cpus(4), 1);
    run(20);
    EXPECT_THAT(launches(), SizeIs(4)) << "with pauses of 2, 4 and 8 s";
}

TEST_F(Providers, ThrottlingIsRepeatedWithBackOffAndBlamesNoType) {
    cloud.on[Kind::launch] = FakeCloud::fail(FailureKind::throttled);
    want(cpus(4), 1);
    run(10);
    EXPECT_THAT(launches(), SizeIs(4));
    EXPECT_THAT(loop->status().failures, IsEmpty());
    cloud.on.clear();
    run_until(running, 1);
    EXPECT_EQ(launches().back().launch_key, launches().front().launch_key);
}

TEST_F(Providers, AnUnknownOutcomeIsRepeatedUnchanged) {
    cloud.list_lag = 30;
    cloud.traits.consistent_list = false;
    cloud.on[Kind::launch] = [&](const Operation& launch) {
        cloud.perform(launch);
        cloud.on.clear();
        return Result{.outcome = Outcome::unknown};
    };
    want(cpus(4), 2);
    run_until([&] { return launches().size() == 1; });
    rules.node_types[0].launch = Value::table({{"ImageId", "newer"}});
    loop->set_rules(rules);
    run_until(running, 2);
    ASSERT_THAT(launches(), SizeIs(2));
    Operation repeat = launches()[1];
    repeat.id = launches()[0].id;
    repeat.deadline = launches()[0].deadline;
    EXPECT_EQ(repeat, launches()[0]);
    EXPECT_EQ(cloud.created, 2);
}

TEST_F(Providers, PromisedHostsAreMatchedAndANodeThatJoinsFirstCountsOnce) {
    rules.max_workers = 2;
    cloud.list_lag = 10;
    cloud.on[Kind::launch] = [&](const Operation& launch) {
        for (int host = 0; host < launch.count; ++host) cloud.create(launch.node_type);
        return Result{.promised = launch.count};
    };
    want(cpus(4), 2);
    run_until(promised, 2);
    run_until(running, 2);
    EXPECT_EQ(workers(), 2);
    EXPECT_EQ(loop->status().counters.hosts_adopted, 0);
    EXPECT_THAT(cluster.drains, IsEmpty());
}

TEST_F(Providers, AListAskedForBeforeALaunchEndedSaysNothingOfIt) {
    run(1);
    cloud.on[Kind::list] = [](const Operation&) { return std::nullopt; };
    run(5);
    want(cpus(4), 1);
    run_until(starting, 1);
    cloud.results.push_back({.id = cloud.calls(Kind::list).back().id});
    tick();
    EXPECT_EQ(count(starting), 1);
}

TEST_F(Providers, ASlowProviderBlocksNoOther) {
    rules.node_types.push_back(type_with("special", {{"special", one}}));
    rules.node_types.back().provider = "other";
    cloud.on[Kind::launch] = cloud.hold();
    want(cpus(4), 1000);
    run(2);
    want({{"special", one}}, 1);
    run_until(running, 1, 4);
}

TEST_F(Providers, OneThatCannotListIsLeftAloneAndStillCounts) {
    rules.max_workers = 3;
    rules.node_types.push_back(type_with("special", {{"special", one}}));
    rules.node_types.back().provider = "other";
    grow_to(2);
    cloud.on[Kind::list] = FakeCloud::fail(FailureKind::auth);
    run(6);
    finish_tasks();
    want({{"special", one}}, 5);
    run(100);
    EXPECT_THAT(alarm(), HasSubstr("the cloud says no"));
    EXPECT_EQ(other.created, 1);
    EXPECT_THAT(cluster.drains, IsEmpty());
    cloud.on.clear();
    run_until([&] { return other.created == 3; });
    EXPECT_EQ(alarm(), "");
}

TEST_F(Providers, AStoppedMachineIsTerminatedAndItsFailureRecorded) {
    want(cpus(4), 1);
    run_until(starting, 1);
    cloud.vms.begin()->second.state = Machine::State::stopped;
    cloud.vms.begin()->second.failure = Failure{FailureKind::capacity, "no host"};
    run(8);
    EXPECT_THAT(cloud.vms, IsEmpty());
    EXPECT_THAT(loop->status().failures, failure_of(FailureKind::capacity));
}

TEST_F(Providers, AMachineThatVanishesIsReplacedButOneLeftOutOfAListIsNot) {
    grow_to(1);
    boot_time = 1e6;
    want(cpus(4), 1);
    run_until(starting, 1);
    cloud.list_lag = 1e6;
    run(8);
    EXPECT_THAT(terminations(), ElementsAre(Field(&Operation::machine_ids, ElementsAre("cloud-1001"))));
    EXPECT_EQ(count(running), 1);
}

TEST_F(Providers, AMachineThatTakesWorkWhileItsTerminationFailsIsDrained) {
    cloud.on[Kind::terminate] = FakeCloud::fail(FailureKind::other);
    want(cpus(4), 1);
    run_until(starting, 1);
    rules.max_workers = 0;
    loop->set_rules(rules);
    run_until(terminating, 1);
    run_until(draining, 1);
    cloud.on.clear();
    run(100);
    EXPECT_EQ(busy_terminations, 0);
}

TEST_F(Providers, ATerminationCountsOnceEvenIfAListShowsItFirst) {
    cloud.on[Kind::terminate] = cloud.hold();
    grow_to(1);
    finish_tasks();
    run_until(terminating, 1);
    cloud.vms.begin()->second.state = Machine::State::terminating;
    run_until(terminated, 1);
    cloud.release();
    run(8);
    EXPECT_EQ(workers(), 0);
    EXPECT_EQ(loop->status().counters.hosts_terminated, 1);
}

TEST_F(Providers, OneMachineThatCannotBeTerminatedHoldsUpNoOther) {
    cloud.on[Kind::terminate] = [&](const Operation& call) {
        const bool protected_machine = std::ranges::count(call.machine_ids, "cloud-1001") > 0;
        return protected_machine ? FakeCloud::fail(FailureKind::config)(call) : cloud.perform(call);
    };
    grow_to(3);
    finish_tasks();
    run(40);
    EXPECT_THAT(cloud.vms, SizeIs(1));
    run(settings.terminate_timeout);
    EXPECT_THAT(alarm(), HasSubstr("terminate 1 machine"));
}

TEST_F(Providers, BadRecordsAreReportedOnceAndStopNothing) {
    cloud.on[Kind::list] = [&](const Operation& list) {
        Result result = cloud.perform(list);
        result.machines.push_back({});
        cloud.results.push_back({.id = 7, .machines = {{"of-no-call"}}});
        return result;
    };
    cloud.create(type_with("retired", cpus(1)));
    cluster.state.members.push_back({.id = "head"});
    cluster.state.members.push_back({.id = "odd", .idle = NAN, .total = {{"x", -1}}, .available = {{"y", 1}}});
    cluster.state.gangs.push_back({"bad", Strategy::pack, {{{cpus(-1)}, 1}}});
    want(cpus(2), -5);
    grow_to(2);
    run(60);
    EXPECT_EQ(loop->status().counters.bad_records, 6) << testing::PrintToString(log);
    EXPECT_EQ(alarm(), "");
    EXPECT_FALSE(cloud.vms.contains("cloud-1000")) << "a machine of an unknown type goes once it is idle";
    EXPECT_THAT(cluster.state.demand, SizeIs(1));
}

TEST_F(Providers, APluginThatThrowsCostsOneTick) {
    run(1);
    const auto usual = std::exchange(plan, [](auto&, auto&) -> host::Plan { throw std::runtime_error("scorer x"); });
    want(cpus(4), 1);
    tick();
    EXPECT_THAT(cluster.reports.back().alarm, HasSubstr("scorer x"));
    plan = usual;
    cloud.on[Kind::launch] = [](const Operation&) -> Result { throw std::runtime_error("provider y"); };
    tick();
    EXPECT_THAT(alarm(), HasSubstr("provider y"));
    cloud.on.clear();
    run_until(running, 1);
    EXPECT_EQ(alarm(), "");
}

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

TEST_F(Clusters, WhileUnreachableNothingChangesAndTheAlarmHasTheCost) {
    grow_to(2);
    cluster.reachable = false;
    want(cpus(4), 1);
    step = 10;
    run(7200);
    EXPECT_THAT(alarm(), HasSubstr("2 worker(s) still run, at 2.00 an hour"));
    EXPECT_EQ(cloud.created, 2);
    cluster.reachable = true;
    run_until(running, 3);
    EXPECT_THAT(terminations(), IsEmpty());
    EXPECT_EQ(alarm(), "");
}

TEST_F(Clusters, TheOrphanTimeoutRemovesTheWorkers) {
    settings.orphan_timeout = 30;
    grow_to(2);
    cluster.reachable = false;
    run(30);
    EXPECT_THAT(cloud.vms, SizeIs(2));
    run(1);
    EXPECT_THAT(cloud.vms, IsEmpty());
}

TEST_F(Clusters, ANewClusterKeepsOnlyTheMachinesThatRejoin) {
    rules.idle_timeout = 1e6;
    grow_to(2);
    cluster.state.cluster_id = "second";
    cluster.state.members.resize(1);
    run(settings.rejoin_grace - 1);
    EXPECT_EQ(count(rejoining), 2);
    joined.erase("cloud-1001");
    run(5);
    EXPECT_THAT(cloud.vms, ElementsAre(testing::Key("cloud-1001")));
    EXPECT_EQ(journal.load().cluster->cluster_id, "second");
}

TEST_F(Clusters, ARivalAtTheStartIsRefusedAndAnUnsureOneAwaited) {
    want(cpus(4), 1);
    cluster.state.rival = Rival::unsure;
    run(10);
    cluster.state.rival = Rival::present;
    EXPECT_THROW(tick(), host::RivalError);
    EXPECT_THAT(launches(), IsEmpty());
    EXPECT_THAT(cluster.reports, IsEmpty());
    EXPECT_EQ(journal.commits, 0);
}

TEST_F(Clusters, ALaterRivalPausesEverything) {
    grow_to(1);
    cluster.state.rival = Rival::present;
    cluster.reports.clear();
    want(cpus(4), 1);
    run(60);
    EXPECT_THAT(alarm(), HasSubstr("Another autoscaler"));
    EXPECT_EQ(cloud.created, 1);
    EXPECT_THAT(cluster.reports, IsEmpty());
    cluster.state.rival = Rival::none;
    run_until(running, 2);
}

TEST_F(Restarts, ALaunchIsInTheJournalBeforeItsCall) {
    cloud.on[Kind::launch] = [&](const Operation& launch) {
        EXPECT_EQ(journal.load().launches.at(launch.launch_key),
                  (host::LaunchRecord{launch.node_type, 2, "head:1", {}}));
        return cloud.perform(launch);
    };
    grow_to(2);
}

TEST_F(Restarts, NothingIsLaunchedWhileTheJournalFails) {
    run(1);
    journal.broken = true;
    want(cpus(4), 1);
    run(10);
    EXPECT_THAT(launches(), IsEmpty());
    EXPECT_THAT(alarm(), HasSubstr("disk full"));
    journal.broken = false;
    run_until(running, 1);
    EXPECT_EQ(alarm(), "");
}

TEST_F(Restarts, ASurplusThatShowsUpLateIsAdoptedAndRemoved) {
    cloud.traits.consistent_list = false;
    cloud.list_lag = boot_time = 30;
    cloud.create(rules.node_types[0]);
    want(cpus(4), 1);
    run(settings.list_settle);
    EXPECT_THAT(launches(), IsEmpty());
    run(100);
    EXPECT_EQ(cloud.created, 2);
    EXPECT_THAT(cloud.vms, SizeIs(1));
}

/// The process dies at the side effect, either just before or just after the cloud has acted on it.
class Crashes : public World, public testing::WithParamInterface<std::tuple<Kind, bool, bool>> {};

TEST_P(Crashes, LaunchNothingTwiceAndLeakNothing) {
    const auto [kind, acted, journal_kept] = GetParam();
    cloud.traits.consistent_list = false;
    cloud.list_lag = journal_kept ? 40 : 9;
    boot_time = 50;
    cloud.on[kind] = [&, acted = acted](const Operation& call) -> Result {
        if (acted) cloud.perform(call);
        cloud.on.clear();
        throw Crash{};
    };
    want(cpus(4), 3);
    int crashes = 0;
    for (const Seconds end = now + 200; now < end;) {
        try {
            tick();
        } catch (const Crash&) {
            ++crashes;
            if (!journal_kept) journal = {};
            restart();
        }
        if (cluster.state.demand.empty()) finish_tasks();
    }
    EXPECT_EQ(crashes, 1);
    EXPECT_EQ(cloud.created, 3);
    EXPECT_THAT(cloud.vms, IsEmpty());
    EXPECT_EQ(workers(), 0);
}

INSTANTIATE_TEST_SUITE_P(Around, Crashes,
                         testing::Combine(testing::Values(Kind::launch, Kind::terminate), testing::Bool(),
                                          testing::Bool()));

/// Random faults of every kind at once, and then none.
class Storm : public World, public testing::WithParamInterface<int> {
protected:
    bool chance(double probability) { return std::bernoulli_distribution(probability)(random); }

    std::optional<Result> misbehave(const Operation& call) {
        if (chance(0.1)) return FakeCloud::fail(chance(0.5) ? FailureKind::throttled : FailureKind::capacity)(call);
        if (chance(0.1)) return Result{.outcome = Outcome::unknown};
        if (chance(0.02)) throw Crash{};
        Result result = cloud.perform(call);
        if (chance(0.02)) throw Crash{};
        if (chance(0.05)) return std::nullopt;
        if (chance(0.1)) return Result{.outcome = Outcome::unknown};
        if (chance(0.1)) cloud.results.push_back(result);
        return result;
    }

    void disturb() {
        if (chance(0.03)) want(chance(0.7) ? cpus(3) : Resources{{"lead", one}}, 1 + random() % 4);
        if (chance(0.02)) finish_tasks();
        if (chance(cluster.reachable ? 0.01 : 0.2)) cluster.reachable = !cluster.reachable;
        if (chance(journal.broken ? 0.2 : 0.01)) journal.broken = !journal.broken;
        if (chance(0.02)) cluster.answers_drains = chance(0.7);
        if (chance(0.01) && !cloud.vms.empty()) {
            const std::string id = std::next(cloud.vms.begin(), random() % cloud.vms.size())->first;
            if (Member* node = cluster.node_on(id)) node->state = Member::State::dead;
            if (chance(0.5)) cloud.vms.erase(id);
        }
    }

    std::mt19937 random{static_cast<unsigned>(GetParam())};
};

TEST_P(Storm, KeepsTheCapsAndConverges) {
    step = 1;
    rules.limits.resources["CPU"] = 40 * one;
    rules.node_types.push_back(type_with("slice", cpus(4), 2));
    rules.node_types.back().hosts = 2;
    rules.node_types.back().leader_resources = {{"lead", one}};
    settings.batch_size = 3;
    settings.call_timeout = 10;
    cloud.traits.consistent_list = chance(0.5);
    cloud.list_lag = cloud.traits.consistent_list ? 0 : 8;
    for (const Kind kind : {Kind::list, Kind::launch, Kind::terminate}) {
        cloud.on[kind] = [this](const Operation& call) { return misbehave(call); };
    }
    restart();
    for (int round = 0; round < 600; ++round) {
        disturb();
        if (chance(0.01)) {
            rules.max_workers = static_cast<std::int64_t>(random() % 12);
            loop->set_rules(rules);
        }
        try {
            tick();
        } catch (const Crash&) {
            if (chance(0.3)) journal = {};
            restart();
        }
        ASSERT_LE(cloud.vms.size(), 10) << testing::PrintToString(log);
    }

    cloud.on.clear();
    cluster.reachable = cluster.answers_drains = true;
    journal.broken = false;
    rules.max_workers = unlimited;
    loop->set_rules(rules);
    run_until(
        [&] {
            finish_tasks();
            return cluster.state.demand.empty() && cloud.vms.empty() && workers() == 0;
        },
        1500);
    EXPECT_EQ(busy_terminations, 0);
    EXPECT_THAT(journal.load().workers, IsEmpty());
    EXPECT_THAT(journal.load().launches, IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Seed, Storm, testing::Range(0, 40));

}  // namespace
}  // namespace trimtab::test
