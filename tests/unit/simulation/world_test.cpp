// The simulated cloud and cluster, each without the loop.
#include <gmock/gmock.h>

#include "host/loading/adaptors.hpp"
#include "tests/support/support.hpp"
#include "tools/simulator/simulated_cluster.hpp"

namespace trimtab::tools {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

const NodeType small{.name = "small", .resources = {{"CPU", 2 * one}}};
const NodeType large{.name = "large", .launch = Value::table({{"boot_s", 100}})};
const NodeType slice{.name = "slice", .resources = {{"TPU", 4 * one}}, .leader_resources = {{"lead", one}}, .hosts = 4};

class SimCloud : public testing::Test {
protected:
    void open(std::vector<Value> capacity, Value settings = Value::table()) {
        settings.set("capacity", Value::list(std::move(capacity)));
        provider = open_provider(test::default_plugin("provider", "sim", settings), {.now = [this] { return now; }});
        provider->configure({small, large, slice});
    }

    Result call(Operation operation) {
        operation.id = ++calls;
        provider->submit(operation);
        EXPECT_THAT(provider->poll(), IsEmpty());
        now += 1;
        Result result = provider->poll().at(0);
        EXPECT_EQ(result.id, calls);
        return result;
    }

    Result launch(const NodeType& type, std::int64_t count, std::string key = "") {
        if (key.empty()) key = "key-" + std::to_string(calls);
        return call({.kind = Operation::Kind::launch, .launch_key = key, .node_type = type, .count = count});
    }

    std::vector<Machine::State> states() {
        std::vector<Machine::State> states;
        for (const Machine& machine : call({}).machines) states.push_back(machine.state);
        return states;
    }

    Seconds now = 5000;
    std::uint64_t calls = 0;
    std::unique_ptr<Provider> provider;
};

TEST_F(SimCloud, MachinesBootInTheirTypesTimeAndGoWhenTerminated) {
    using enum Machine::State;
    open({});
    const std::string first = launch(small, 1).machines.at(0).id;
    launch(large, 1);
    EXPECT_THAT(states(), ElementsAre(pending, pending));
    now += 60;
    EXPECT_THAT(states(), ElementsAre(running, pending));
    now += 40;
    EXPECT_EQ(call({.kind = Operation::Kind::terminate, .machine_ids = {first, "unknown"}}).outcome, Outcome::done);
    EXPECT_THAT(states(), ElementsAre(running));
}

TEST_F(SimCloud, ARepeatedKeyStartsNothingMore) {
    open({});
    EXPECT_EQ(launch(small, 3, "same").machines, launch(small, 3, "same").machines);
    EXPECT_THAT(states(), SizeIs(3));
}

TEST_F(SimCloud, TypesShareARuleAndGetWhatIsLeft) {
    open({Value::table({{"types", Value::list({"small", "large"})}, {"hosts", 5}, {"error", "quota"}})});
    const Result whole = launch(small, 3);
    EXPECT_FALSE(whole.failure);
    const Result part = launch(large, 3);
    EXPECT_EQ(part.outcome, Outcome::done);
    EXPECT_THAT(part.machines, SizeIs(2));
    EXPECT_EQ(part.failure.value().kind, FailureKind::quota);
    EXPECT_EQ(launch(small, 1).outcome, Outcome::failed);
    EXPECT_THAT(launch(slice, 4).machines, SizeIs(4));

    call({.kind = Operation::Kind::terminate, .machine_ids = {whole.machines[0].id}});
    EXPECT_THAT(launch(small, 1).machines, SizeIs(1));
}

TEST_F(SimCloud, ARuleHoldsOnlyInItsTimeAndMayRefuseAPart) {
    open({Value::table({{"from_s", 10}, {"until_s", 20}, {"hosts", 3}, {"message", "gone"}})},
         Value::table({{"partial_grants", false}}));
    EXPECT_THAT(launch(small, 2).machines, SizeIs(2));
    now += 9;
    const Result refused = launch(small, 2, "again");
    EXPECT_THAT(refused.machines, IsEmpty());
    EXPECT_EQ(refused.failure, (Failure{.kind = FailureKind::capacity, .message = "gone"}));
    now += 9;
    EXPECT_THAT(launch(small, 2, "again").machines, SizeIs(2));
}

TEST_F(SimCloud, SlicesComeWhole) {
    open({Value::table({{"hosts", 11}})});
    std::map<std::string, std::string> roles;
    for (const Machine& machine : launch(slice, 12).machines) roles[machine.group] += machine.leader ? "L" : "-";
    EXPECT_THAT(roles, ElementsAre(testing::Pair(testing::_, "L---"), testing::Pair(testing::_, "L---")));
}

class SimCluster : public testing::Test {
protected:
    SimCluster() { join("a"); }

    void join(const std::string& id) {
        cluster.boot({.id = id}, small, event_queue.now());
        pass(0);
    }

    void pass(Seconds time) { event_queue.advance_to(event_queue.now() + time); }

    Member member(const std::string& id) {
        const std::vector<Member> members = cluster.observe(0).members;
        return members.at(std::ranges::find(members, id, &Member::machine_id) - members.begin());
    }

    bool drains(const std::string& id, Drain::Reason reason) {
        cluster.drain({.node_id = member(id).id, .reason = reason});
        return cluster.observe(0).drain_replies.at(0).accepted;
    }

    const std::shared_ptr<const Work> one_cpu = std::make_shared<Work>(Work{.request = {{{"CPU", one}}}});
    const std::shared_ptr<const Work> two_cpus = std::make_shared<Work>(Work{.request = {{{"CPU", 2 * one}}}});
    EventQueue event_queue;
    Recorder recorder{event_queue, {.node_types = {small}}, nullptr};
    const Scenario scenario{.workloads = {{}, {.treatment = {.restartable = true, .restart_time = 3}}}};
    const PluginSpec policy = test::default_plugin("policy", "hybrid");
    SimulatedCluster cluster{scenario, Placer(policy, {}), PolicyCaller(policy, {}), 1, event_queue, recorder, [] {}};
    Scheduler& scheduler = cluster.scheduler();
};

TEST_F(SimCluster, ShowsWaitingWorkAsCountedDemandAndIdleTimeFromTheLastTask) {
    for (int task = 0; task < 5; ++task) scheduler.submit({0, one_cpu, 10}, 0);
    EXPECT_THAT(cluster.observe(0).demand, ElementsAre(Demand{one_cpu->request, 3}));
    pass(25);
    EXPECT_THAT(cluster.observe(0).demand, IsEmpty());
    EXPECT_EQ(member("a").available, one_cpu->request.resources);
    EXPECT_EQ(member("a").idle, 0);
    pass(12);
    EXPECT_EQ(member("a").idle, 7);
    EXPECT_THAT(scheduler.waits(), ElementsAre(0, 0, 10, 10, 20));
}

TEST_F(SimCluster, TheShapeThatHasWaitedLongestGoesFirst) {
    for (const auto& work : {two_cpus, two_cpus, one_cpu}) {
        scheduler.submit({0, work, 10}, 0);
        pass(1);
    }
    pass(10);
    EXPECT_THAT(cluster.observe(0).demand, ElementsAre(Demand{one_cpu->request, 1}));
}

TEST_F(SimCluster, OnlyAnIdleNodeAcceptsAnIdleDrain) {
    scheduler.submit({0, one_cpu, 10}, 0);
    EXPECT_FALSE(drains("a", Drain::Reason::if_idle));
    EXPECT_EQ(member("a").state, Member::State::running);
    pass(10);
    EXPECT_TRUE(drains("a", Drain::Reason::if_idle));
    EXPECT_EQ(member("a").state, Member::State::dead);
}

TEST_F(SimCluster, ADrainingNodeFinishesItsWorkAndTakesNoMore) {
    scheduler.submit({0, one_cpu, 10}, 0);
    EXPECT_TRUE(drains("a", Drain::Reason::when_done));
    scheduler.submit({0, one_cpu, 10}, 0);
    EXPECT_EQ(member("a").state, Member::State::draining);
    pass(10);
    EXPECT_EQ(member("a").state, Member::State::dead);
    EXPECT_EQ(scheduler.tally().completed, 1);
    EXPECT_EQ(scheduler.tally().waiting, 1);
}

TEST_F(SimCluster, WorkOnALostMachineStartsAgainElsewhere) {
    scheduler.submit({0, two_cpus, 10}, 0);
    join("b");
    pass(6);
    cluster.halt("a");
    pass(9);
    EXPECT_EQ(scheduler.tally().completed, 0);
    pass(1);
    EXPECT_EQ(scheduler.tally().completed, 1);
    EXPECT_EQ(scheduler.tally().restarted, 1);
    EXPECT_THAT(scheduler.waits(), ElementsAre(0));
}

TEST_F(SimCluster, ACordonedNodeTakesNoWorkUntilItIsUncordoned) {
    EXPECT_FALSE(member("a").can_cordon) << "no other node would stay open";
    join("b");
    cluster.drain({member("a").id, Drain::Reason::cordon});
    for (const int task : {0, 1}) scheduler.submit({0, two_cpus, 10}, task);
    pass(5);
    EXPECT_TRUE(member("a").cordoned);
    EXPECT_FALSE(member("b").can_cordon);
    EXPECT_THAT(cluster.observe(0).tasks, ElementsAre(1));
    cluster.drain({member("a").id, Drain::Reason::uncordon});
    pass(0);
    EXPECT_EQ(scheduler.tally().running, 2);
}

TEST_F(SimCluster, AMoveCutsOffOnlyRestartableActorsWhichKeepTheirProgress) {
    const auto actor = std::make_shared<const Work>(Work{.kind = Work::Kind::actor, .request = one_cpu->request});
    scheduler.submit({0, actor, 100}, 0);
    scheduler.submit({0, actor, 10}, 1);
    join("b");
    pass(6);
    EXPECT_THAT(member("a").work, ElementsAre(testing::Field(&RunningWork::restartable, false),
                                              testing::Field(&RunningWork::restartable, true)));
    EXPECT_TRUE(drains("a", Drain::Reason::move));
    pass(6.5);
    EXPECT_THAT(member("a").work, SizeIs(1));
    EXPECT_THAT(member("b").work, SizeIs(1));
    pass(1);
    EXPECT_EQ(scheduler.tally().completed, 1) << "4 s were left, and the restart took 3";
}

TEST_F(SimCluster, OnlyALeaderHasTheLeadersResourcesAndAHaltedMachineNeverJoins) {
    cluster.boot({.id = "first", .leader = true}, slice, event_queue.now() + 5);
    cluster.boot({.id = "second"}, slice, event_queue.now() + 5);
    cluster.boot({.id = "third"}, slice, event_queue.now() + 5);
    cluster.halt("third");
    pass(5);
    EXPECT_TRUE(member("first").total.contains("lead"));
    EXPECT_EQ(member("second").total, slice.resources);
    EXPECT_THAT(cluster.observe(0).members, SizeIs(4));
}

TEST(SimConnector, RefusesToBeObservedOutsideASimulation) {
    const auto cluster = open_cluster(test::default_plugin("cluster", "sim"), {});
    EXPECT_THAT(test::error_of<Invalid>([&] { cluster->observe(1); }), testing::HasSubstr("trimtab simulate"));
}

}  // namespace
}  // namespace trimtab::tools
