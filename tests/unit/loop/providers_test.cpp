// What the loop does when a provider or another plugin misbehaves.
#include <cmath>

#include "tests/unit/loop/world.hpp"

namespace trimtab::test {
namespace {

using Providers = World;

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

TEST_F(Providers, ListsLeaveASharedAllowanceToLaunchesAndTerminations) {
    Seconds next_allowed = 0;
    const auto one_call_in_10_s = [&](const Operation& call) -> std::optional<Result> {
        if (now < next_allowed) return FakeCloud::fail(FailureKind::throttled)(call);
        next_allowed = now + 10;
        return cloud.perform(call);
    };
    for (const Kind kind : {Kind::list, Kind::launch, Kind::terminate}) cloud.on[kind] = one_call_in_10_s;
    rules.idle_timeout = 10;
    want(cpus(4), 1);
    run_until(running, 1, 100);
    finish_tasks();
    run_until([&] { return workers() == 0; }, 200);
    EXPECT_EQ(cloud.created, 1);
}

TEST_F(Providers, ListsGoOnWhileLaunchesAreThrottled) {
    cloud.on[Kind::launch] = FakeCloud::fail(FailureKind::throttled);
    want(cpus(4), 1);
    run(200);
    EXPECT_THAT(cloud.calls(Kind::list), SizeIs(4));
    cluster.state.demand.clear();
    run(30);
    EXPECT_THAT(cloud.calls(Kind::list), SizeIs(testing::Ge(9)));
}

TEST_F(Providers, AThrottledLaunchEndsWithItsDemand) {
    cloud.on[Kind::launch] = FakeCloud::fail(FailureKind::throttled);
    want(cpus(4), 1);
    run(10);
    cluster.state.demand.clear();
    cloud.on.clear();
    run(60);
    EXPECT_EQ(cloud.created, 0);
}

TEST_F(Providers, ALaunchGivenUpUnansweredIsNotReplacedWhileAListMayHideIt) {
    cloud.traits.consistent_list = false;
    cloud.list_lag = boot_time = 60;
    settings.launch_timeout = 5;
    cloud.on[Kind::launch] = [&](const Operation& launch) {
        cloud.perform(launch);
        return Result{.outcome = Outcome::unknown};
    };
    want(cpus(4), 1);
    run_until(running, 1, 100);
    EXPECT_EQ(cloud.created, 1);
}

TEST_F(Providers, SlicesOfTwoProvidersMayHaveOneName) {
    rules.node_types[0].hosts = rules.node_types[0].min_workers = 2;
    NodeType twin = rules.node_types[0];
    twin.name = "twin";
    twin.provider = "other";
    rules.node_types.push_back(twin);
    run_until(running, 4);
    ASSERT_EQ(cloud.vms.begin()->second.group, other.vms.begin()->second.group);
    first_node().state = Member::State::dead;
    run(30);
    EXPECT_THAT(other.calls(Kind::terminate), IsEmpty());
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

TEST_F(Providers, ASliceIsNotTerminatedAgainWhileAHostThatOutlivedItsTerminationWorks) {
    rules.node_types[0].hosts = 2;
    boot_time = 20;
    want(cpus(4), 2);
    run_until(starting, 2);
    cloud.on[Kind::terminate] = FakeCloud::fail(FailureKind::other);
    cloud.vms.begin()->second.state = Machine::State::stopped;
    cloud.vms.rbegin()->second.state = Machine::State::terminating;
    const std::string survivor = cloud.vms.rbegin()->first;
    run_until(terminated, 1);
    cloud.vms.at(survivor).state = Machine::State::running;
    run_until([&] { return cluster.node_on(survivor) != nullptr; });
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

TEST_F(Providers, ALaunchThatFailsCountsAgainstTheCapsUntilAListTells) {
    rules.limits.resources["CPU"] = host::Sum{4} * one;
    rules.node_types.push_back(type_with("dear", cpus(4), 2));
    cloud.traits.consistent_list = false;
    cloud.list_lag = 8;
    boot_time = 20;
    cloud.on[Kind::launch] = [&](const Operation& launch) {
        cloud.on.clear();
        cloud.perform(launch);
        return FakeCloud::fail(FailureKind::capacity)(launch);
    };
    want(cpus(4), 1);
    while (!cluster.state.demand.empty() && !HasFailure() && cloud.created < 3) {
        tick();
        EXPECT_LE(cloud.vms.size(), 1);
    }
    EXPECT_EQ(count(running), 1);
}

TEST_F(Providers, SuchALaunchHoldsUpNoWork) {
    rules.max_workers = 1;
    rules.node_types.push_back(type_with("dear", cpus(4), 2));
    cloud.on[Kind::launch] = FakeCloud::fail(FailureKind::other);
    want(cpus(4), 1);
    run_until([&] { return launches().size() == 1; });
    tick();
    EXPECT_EQ(launches().back().node_type.name, "dear");
}

}  // namespace
}  // namespace trimtab::test
