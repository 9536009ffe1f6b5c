// What the connector tells of waiting and running work.
#include "tests/unit/ray/busy_cluster.hpp"

namespace trimtab::ray {
namespace {

class WaitingTasks : public BusyCluster {
protected:
    std::int64_t lists() const { return std::ranges::count(gcs.calls, "GetAllActorInfo"); }
    void set_demand(std::int64_t count) { gcs.state.mutable_demand(0)->set_count(count); }

    using Counts = std::vector<std::int64_t>;
};

TEST_F(WaitingTasks, ABurstIsKnownInTheObservationThatFirstShowsIt) {
    observe();
    add_demand(request_for({{"CPU", 1}}), 10);
    EXPECT_EQ(observe_after(0.05).tasks, Counts{10});
    set_demand(500);
    EXPECT_EQ(observe_after(0.05).tasks, Counts{500});
    EXPECT_THAT(gcs.calls, testing::Not(testing::Contains("GetTaskEvents")));
}

TEST_F(WaitingTasks, ActorsThatAreCreatedOrRestartedAreNotTasks) {
    observe();
    make_wait(add_actor('1', "New"));
    make_wait(add_actor('1', "Again"), wire::Actor::RESTARTING);
    make_wait(add_actor('1', "AsksForNothing")).clear_resources();
    fill(*make_wait(add_actor('1', "InAGroup")).mutable_resources(), {{"CPU_group_" + std::string(36, 'a'), 1}});
    add_actor('1', "Alive");
    add_demand(request_for({{"CPU", 1}}), 10);
    add_demand(request_for({{"CPU", 2}}), 5);
    EXPECT_EQ(observe_after(0.05).tasks, (Counts{7, 5}));
}

TEST_F(WaitingTasks, AnActorThatHasStartedCountsWhileTheDemandMayStillShowIt) {
    wire::Actor& actor = make_wait(add_actor('1', "New"));
    add_demand(request_for({{"CPU", 1}}), 1);
    observe();
    place(actor, '1');
    EXPECT_EQ(observe_after(1).tasks, Counts{0});
    EXPECT_EQ(observe_after(5).tasks, Counts{1});
}

TEST_F(WaitingTasks, ASlowGcsIsAskedLessOftenAndGrowthWaitsForItsAnswer) {
    add_demand(request_for({{"CPU", 1}}), 10);
    gcs.on_call = [&](const std::string& method) { now += method == "GetAllActorInfo" ? 0.1 : 0; };
    observe();
    set_demand(500);
    const std::int64_t before = lists();
    EXPECT_EQ(observe_after(0.05).demand.at(0).count, 10);
    EXPECT_EQ(lists(), before);
    EXPECT_EQ(observe_after(1).tasks, Counts{500});
}

TEST_F(WaitingTasks, WithoutAListNewDemandShowsButNotAsTasks) {
    add_demand(request_for({{"CPU", 1}}), 10);
    observe();
    gcs.failing = {"GetAllActorInfo"};
    set_demand(15);
    const Observation observation = observe_after(1);
    EXPECT_EQ(observation.demand.at(0).count, 15);
    EXPECT_EQ(observation.tasks, Counts{10});
    EXPECT_EQ(observe_after(10).tasks, Counts{0});
}

TEST_F(WaitingTasks, AnIdleClusterIsNotAskedAndASteadyOneOnceASecond) {
    for (const char digit : {'1', '2'}) {
        node(digit).set_phase(wire::Node::IDLE);
        node(digit).set_idle_ms(1);
    }
    observe();
    EXPECT_EQ(lists(), 0);
    node('1').set_phase(wire::Node::BUSY);
    for (int tick = 0; tick < 15; ++tick) observe_after(0.1);
    EXPECT_EQ(lists(), 2 * 3);
}

class ListedWork : public BusyCluster {
protected:
    using Names = std::vector<std::string>;

    void allow_all() { settings.set("restartable_classes", Value::list({"*"})); }

    Names names(bool restartable, char digit = '1') {
        run(11);
        Names found;
        for (const RunningWork& work : member(digit).work) {
            if (work.restartable == restartable) found.push_back(work.name);
        }
        return found;
    }
};

TEST_F(ListedWork, AnActorHasItsJobResourcesAndSelectorAndIsNotRestartable) {
    wire::Actor& actor = add_actor('1', "Cache");
    actor.set_job_id("\x01");
    actor.set_changed_at_ms((now - 9) * 1000);
    actor.add_selector()->set_key("zone");
    actor.mutable_selector(0)->set_value("!in(b, a)");
    add_actor('2', "Ended").set_phase(wire::Actor::DEAD);
    run(1);
    const Request request{{{"CPU", one}}, {{{"zone", {"a", "b"}, true}}}};
    EXPECT_THAT(member('1').work,
                testing::ElementsAre(RunningWork{
                    RunningWork::Kind::actor, absl::BytesToHexString(actor.id()), "Cache", "01", {request}, 10}));
    EXPECT_TRUE(member('1').holds_actor);
    EXPECT_FALSE(member('2').holds_actor);
}

TEST_F(ListedWork, TheUserAllowsRestartsByClassLabelOrNodeType) {
    settings.set("restartable_classes", Value::list({"Map*"}));
    settings.set("restartable_labels", Value::table({{"team", "batch"}}));
    for (const char digit : {'1', '2'}) {
        add_actor(digit, "MapWorker(f)");
        add_actor(digit, "Trainer");
    }
    node('2').add_labels()->set_key("team");
    node('2').mutable_labels(0)->set_value("batch");
    EXPECT_EQ(names(true), Names{"MapWorker(f)"});
    EXPECT_EQ(names(false, '2'), Names{});
    box.restartable = true;
    EXPECT_EQ(names(false), Names{});
}

TEST_F(ListedWork, ALabelThatIsNotTextIsRefused) {
    settings.set("restartable_labels", Value::table({{"ray", Value::table()}}));
    EXPECT_THROW(connector(), Invalid);
}

TEST_F(ListedWork, AnActorThatRayWouldNotBringBackIsNotRestartable) {
    allow_all();
    add_actor('1', "NoRestarts").set_max_restarts(0);
    add_actor('1', "UsedUp").set_restarts(1);
    wire::Actor& moved = add_actor('1', "MovedBefore");
    moved.set_restarts(3);
    moved.set_free_restarts(3);
    add_actor('1', "Constructing").set_phase(wire::Actor::CREATING);
    fill(*add_actor('1', "ByAddress").mutable_resources(), {{"node:10.0.0.1", 0.01}});
    add_actor('1', "ById").add_selector()->set_key("ray.io/node-id");
    const wire::Actor& parent = add_actor('1', "Parent");
    *add_actor('1', "Child").mutable_owner() = parent.place();
    EXPECT_EQ(names(true), Names{"MovedBefore"});
    EXPECT_THAT(names(false), testing::Contains("an owner of actors"));
}

TEST_F(ListedWork, AReplicaNeedsItsControllerAndAnotherReplica) {
    allow_all();
    add_detached('1', "ServeReplica:app:Alone");
    add_detached('1', "ServeReplica:app:Pair");
    add_detached('2', "ServeReplica:app:Pair");
    EXPECT_EQ(names(true), Names{});
    add_detached('0', "ServeController");
    EXPECT_EQ(names(true), Names{"ServeReplica:app:Pair"});
}

TEST_F(ListedWork, RaysOwnActorsPinNothing) {
    add_process('1', add_detached('1', "ProxyActor").place().worker_id()).set_owned_objects(3);
    add_detached('1', "_StatsActor");
    run(1);
    EXPECT_THAT(member('1').work, testing::IsEmpty());
}

TEST_F(ListedWork, DriversOwnersAndPrimaryCopiesAreListed) {
    add_process('1', "driver").set_kind(wire::ProcessesReply::Process::DRIVER);
    add_process('1', "worker").set_owned_objects(1);
    fill(*node('1').mutable_available(), {{"object_store_memory", 99}});
    EXPECT_EQ(names(false), (Names{"a driver", "an owner of objects", "the primary copies of objects"}));
}

TEST_F(ListedWork, ABundleIsListedAndItsActorTakesNothingMore) {
    allow_all();
    const std::string id = std::string(28, 'a') + "01000000";
    node('1').add_dynamic_labels()->set_key("_PG_" + id);
    fill(*node('1').mutable_total(),
         {{"CPU", 4}, {"CPU_group_" + id, 2}, {"CPU_group_3_" + id, 2}, {"bundle_group_3_" + id, 1000}});
    fill(*add_actor('1', "Member").mutable_resources(), {{"CPU_group_" + id, 1}});
    EXPECT_EQ(names(false), (Names{"bundle", "Member"}));
    EXPECT_EQ(member('1').work.at(0),
              (RunningWork{RunningWork::Kind::bundle, "3_" + id, "bundle", "01000000", {{{{"CPU", 2 * one}}}}}));
    EXPECT_EQ(member('1').work.at(1).demand.request, Request{});
}

TEST_F(ListedWork, AnActorThatWaitsAgainLeavesItsNodeInTheSameObservation) {
    wire::Actor& actor = add_actor('1', "Cache");
    run(1);
    make_wait(actor, wire::Actor::RESTARTING);
    add_demand(request_for({{"CPU", 1}}));
    EXPECT_THAT(observe_after(0.05).members.at(1).work, testing::IsEmpty());
}

TEST_F(ListedWork, AStaleListOrASilentRayletPinsTheNode) {
    allow_all();
    add_actor('1', "Cache");
    run(1);
    raylets['2'].stop();
    run(30);
    EXPECT_EQ(names(false, '2'), Names{"work that Ray has not listed"});
    EXPECT_EQ(names(false), Names{});
    gcs.failing = {"GetAllActorInfo"};
    run(5);
    EXPECT_EQ(names(false), (Names{"Cache", "work that Ray has not listed"}));
}

}  // namespace
}  // namespace trimtab::ray
