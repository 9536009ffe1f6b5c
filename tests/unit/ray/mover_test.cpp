#include "tests/unit/ray/busy_cluster.hpp"

namespace trimtab::ray {
namespace {

class Moving : public BusyCluster {
protected:
    using Ids = std::vector<std::string>;

    Moving() {
        settings.set("restartable_classes", Value::list({"Cache", "ServeReplica:*"}));
        add_worker('3');
        add_detached('0', "ServeController");
    }

    /// Returns once the drain has been answered.
    void move(char digit) {
        run(1);
        const std::size_t answered = replies.size();
        connector().drain({node_id(digit), Drain::Reason::move});
        run(2);
        for (const Deadline end = deadline_in(timeout); replies.size() == answered && Deadline::clock::now() < end;)
            look();
        if (replies.at(answered).accepted) node(digit).set_phase(wire::Node::DRAINING);
        run(10);
    }

    /// Serve has made `calls` to it, all of which have returned.
    wire::Actor& add_replica(char digit, int calls = 9) {
        wire::Actor& replica = add_detached(digit, "ServeReplica:app:Model", {{"CPU", 1}});
        add_process(digit, replica.place().worker_id()).set_calls_begun(calls);
        return replica;
    }
};

TEST_F(Moving, TheNodeIsDrainedAsPreemptedAndItsActorsGoOneByOne) {
    add_actor('1', "Trainer");
    wire::Actor& first = add_actor('1', "Cache");
    wire::Actor& second = add_actor('1', "Cache");
    move('1');
    EXPECT_EQ(gcs.drains.at(0).reason(), wire::DrainCall::PREEMPTION);
    EXPECT_EQ(gcs.killed, Ids{first.id()});
    EXPECT_THAT(member('1').work,
                testing::Not(testing::Contains(testing::Field(&RunningWork::id, absl::BytesToHexString(first.id())))));

    make_wait(first, wire::Actor::RESTARTING);
    move('1');
    run(60);
    EXPECT_EQ(gcs.killed, Ids{first.id()});
    place(first, '2');
    run(3);
    place(second, '2');
    run(10);
    EXPECT_EQ(gcs.killed, (Ids{first.id(), second.id()}));
}

TEST_F(Moving, ADriverThatHasJustStartedPreventsTheDrain) {
    add_actor('1', "Cache");
    run(5);
    add_process('1', "driver").set_kind(wire::ProcessesReply::Process::DRIVER);
    move('1');
    EXPECT_EQ(replies.at(0), (DrainReply{node_id('1'), false, "it holds a driver"}));
    EXPECT_THAT(gcs.drains, testing::IsEmpty());
    EXPECT_EQ(gcs.killed, Ids{});
}

TEST_F(Moving, EachActorIsCheckedAgainBeforeItIsKilled) {
    wire::Actor& first = add_actor('1', "Cache");
    wire::Actor& second = add_actor('1', "Cache");
    move('1');
    place(first, '2');
    *add_actor('2', "Child").mutable_owner() = second.place();
    run(10);
    EXPECT_EQ(gcs.killed, Ids{first.id()});
}

TEST_F(Moving, ADeploymentKeepsAReplicaThatServesWhenTwoNodesMove) {
    wire::Actor& first = add_replica('1');
    const wire::Actor& second = add_replica('2');
    move('1');
    first.set_phase(wire::Actor::DEAD);
    node('1').set_phase(wire::Node::DEAD);
    run(1);
    EXPECT_THAT(seen.demand, testing::IsEmpty());
    // A node that was bought for the successor must not leave before Serve has asked for it.
    node('3').set_phase(wire::Node::IDLE);
    node('3').set_idle_ms(1);
    run(1);
    EXPECT_THAT(seen.demand, testing::ElementsAre(Demand{{{{"CPU", one}}}}));
    move('2');

    // Alive in Ray's eyes, and still loading its model.
    node('3').set_phase(wire::Node::BUSY);
    add_replica('3', 3);
    run(150);
    EXPECT_THAT(seen.demand, testing::IsEmpty());
    EXPECT_EQ(gcs.killed, Ids{first.id()});
    raylets['3'].processes.mutable_processes(0)->set_calls_begun(4);
    run(5);
    EXPECT_EQ(gcs.killed, (Ids{first.id(), second.id()}));
}

TEST_F(Moving, AfterARestartItGoesOnButNotBeforeTheNewReplicaServes) {
    wire::Actor& first = add_replica('1');
    const wire::Actor& second = add_replica('1');
    box.restartable = true;
    move('1');
    first.set_phase(wire::Actor::DEAD);
    add_replica('3', 3);
    made.reset();
    run(5);
    // Or the host would end the machine at its deadline.
    EXPECT_FALSE(std::ranges::all_of(member('1').work, &RunningWork::restartable));
    move('1');
    EXPECT_EQ(gcs.killed, Ids{first.id()});
    raylets['3'].processes.mutable_processes(0)->set_calls_begun(4);
    run(5);
    EXPECT_EQ(gcs.killed, (Ids{first.id(), second.id()}));
}

TEST_F(Moving, RayDatasHelperGoesLastAndServesProxyIsLeftToServe) {
    add_detached('1', "ProxyActor");
    const wire::Actor& helper = add_detached('1', "_StatsActor");
    wire::Actor& cache = add_actor('1', "Cache");
    move('1');
    place(cache, '2');
    run(10);
    EXPECT_EQ(gcs.killed, (Ids{cache.id(), helper.id()}));
}

TEST_F(Moving, AnActorThatOutlivesItsKillIsKilledAgain) {
    const wire::Actor& actor = add_actor('1', "Cache");
    move('1');
    run(30);
    EXPECT_EQ(gcs.killed, (Ids{actor.id(), actor.id()}));
}

}  // namespace
}  // namespace trimtab::ray
