// What the connector does between observations.
#include "tests/unit/ray/busy_cluster.hpp"

namespace trimtab::ray {
namespace {

class Checking : public BusyCluster {
protected:
    Difference check(Seconds pause = 0.1) {
        now += pause;
        return connector().check(timeout);
    }

    /// What a connector that has seen nothing before would make of the nodes, but for their work.
    void expect_members_as_if_new() {
        const auto members = [&] {
            std::vector<Member> all = observe_after(0.1).members;
            for (Member& member : all)
                std::erase_if(member.work, [](const RunningWork& work) { return work.id.empty(); });
            return all;
        };
        const std::vector<Member> kept = members();
        std::unique_ptr<Cluster> seasoned = std::move(made);
        EXPECT_EQ(kept, members());
        made = std::move(seasoned);
    }
};

TEST_F(Checking, NeitherOrderNorIdleTimeIsADifference) {
    node('1').set_phase(wire::Node::IDLE);
    node('1').set_idle_ms(1000);
    add_minimum(request_for({{"CPU", 1}, {"GPU", 1}}));
    observe();
    node('1').set_idle_ms(2000);
    node('2').mutable_total()->SwapElements(0, 1);
    gcs.state.mutable_minimums(0)->mutable_rows(0)->mutable_request()->mutable_resources()->SwapElements(0, 1);
    gcs.state.mutable_nodes()->SwapElements(1, 2);
    EXPECT_EQ(check(), Difference::none);
    EXPECT_EQ(observe().members[1].idle, 2);
}

TEST_F(Checking, UsageCanWaitAndDemandCannot) {
    observe();
    node('1').mutable_available(0)->set_amount(2);
    EXPECT_EQ(check(), Difference::nodes);
    EXPECT_EQ(check(), Difference::nodes);
    add_demand(request_for({{"CPU", 1}}));
    EXPECT_EQ(check(), Difference::urgent);
    observe();
    EXPECT_EQ(check(), Difference::none);
    gcs.state.mutable_demand(0)->set_count(2);
    EXPECT_EQ(check(), Difference::urgent);
}

TEST_F(Checking, ARivalOrAnotherClusterIsUrgent) {
    send({});
    gcs.report.set_version(7);
    gcs.report.set_read_count(1000);
    EXPECT_EQ(check(), Difference::urgent);
    EXPECT_EQ(observe().rival, Rival::present);
    gcs.cluster_id.assign(28, '\xab');
    EXPECT_EQ(check(), Difference::urgent);
    EXPECT_THROW(connector().report({}, timeout), Unavailable);
}

TEST_F(Checking, ALostGcsFailsIt) {
    observe();
    gcs.stop();
    EXPECT_THROW(check(), Unavailable);
}

TEST_F(Checking, AHeartbeatOrObservationRightAfterItReadsNothingAgain) {
    run(2);
    const auto reads_after_check = [&](const auto& call) {
        check(1);
        gcs.calls.clear();
        call();
        return std::ranges::count(gcs.calls, "GetClusterStatus");
    };
    EXPECT_EQ(reads_after_check([&] { connector().report({.node_types = {box}}, timeout); }), 0);
    EXPECT_THAT(gcs.calls, testing::Contains("ReportAutoscalingState"));
    EXPECT_EQ(reads_after_check([&] { observe(); }), 0);
    EXPECT_EQ(reads_after_check([&] { observe_after(1); }), 1);
}

TEST_F(Checking, AtRestItDoesWithoutTheGrpcLibrary) {
    run(2);
    const int before = gcs.calls_from_library;
    for (int turn = 0; turn < 30; ++turn) EXPECT_EQ(check(), Difference::none);
    EXPECT_EQ(gcs.calls_from_library, before);
}

TEST_F(Checking, RayletsAreAskedInTurnWithNoObservation) {
    run(2);
    raylets['1'].calls.clear();
    for (int second = 0; second < 30; ++second) {
        check(1);
        dynamic_cast<RayCluster&>(connector()).await_raylets(timeout);
    }
    EXPECT_EQ(std::ranges::count(raylets['1'].calls, "GetNodeStats"), 3);
}

TEST_F(Checking, MoreDrainsThanMayBeInFlightAreAllAnswered) {
    constexpr std::size_t drains = 1200;
    observe();
    for (std::size_t count = 0; count < drains; ++count) connector().drain({node_id('1')});
    std::size_t replies = 0;
    for (const Deadline end = deadline_in(60); replies < drains && Deadline::clock::now() < end;) {
        if (check(0) == Difference::urgent) replies += observe().drain_replies.size();
    }
    EXPECT_EQ(replies, drains);
}

TEST_F(Checking, KeptNodesReadAsNewOnesWould) {
    add_actor('1', "Worker");
    expect_members_as_if_new();
    expect_members_as_if_new();
    node('2').set_phase(wire::Node::DEAD);
    add_worker('3');
    gcs.actors.clear_actors();
    now += 20;
    expect_members_as_if_new();
    gcs.state.mutable_nodes()->DeleteSubrange(2, 1);
    expect_members_as_if_new();
}

TEST(StatusReply, BytesThatBreakOffAreRefused) {
    wire::StatusReply reply;
    wire::Node& node = *reply.mutable_state()->add_nodes();
    node.set_id("a node");
    fill(*node.mutable_total(), {{"CPU", 1}});
    const std::string bytes = reply.SerializeAsString();
    EXPECT_EQ(StatusReply::read(bytes)->nodes.at(0).id, "a node");
    for (std::size_t size = 1; size < bytes.size(); ++size) EXPECT_FALSE(StatusReply::read(bytes.substr(0, size)));
}

}  // namespace
}  // namespace trimtab::ray
