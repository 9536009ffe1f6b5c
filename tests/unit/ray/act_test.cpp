#include "tests/unit/ray/fake_gcs.hpp"

namespace trimtab::ray {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Draining : public ConnectorTest {
protected:
    Draining() {
        add_node('1', {{"CPU", 1}});
        gcs.drain_reply.set_accepted(true);
        observe();
    }

    Observation drain(const Drain& drain) {
        connector().drain(drain);
        for (const Deadline end = deadline_in(timeout); Deadline::clock::now() < end;) {
            if (Observation observation = observe(); !observation.drain_replies.empty()) return observation;
        }
        throw std::runtime_error("no reply came");
    }
};

TEST_F(Draining, AnAcceptedNodeDrainsBeforeRayShowsIt) {
    const Observation observation = drain({node_id('1'), Drain::Reason::when_done, "over the limit", now + 1.5});
    EXPECT_THAT(observation.drain_replies, ElementsAre(DrainReply{node_id('1'), true}));
    EXPECT_EQ(gcs.drains.at(0).node_id(), std::string(28, '\x11'));
    EXPECT_EQ(gcs.drains.at(0).reason(), wire::DrainCall::PREEMPTION);
    EXPECT_EQ(gcs.drains.back().deadline_ms(), 1'800'000'001'500);
    EXPECT_EQ(observe().members.at(1).state, Member::State::draining);
    EXPECT_THAT(observe().drain_replies, IsEmpty());
}

TEST_F(Draining, TheRayletGetsAPassedDeadlineAndTheGcsEachNewOne) {
    drain({node_id('1'), Drain::Reason::when_done});
    EXPECT_TRUE(drain({node_id('1'), Drain::Reason::when_done, "", now + 2}).drain_replies.at(0).accepted);
    const auto until = [](std::int64_t ms) { return testing::Property(&wire::DrainCall::deadline_ms, ms); };
    EXPECT_THAT(gcs.drains, ElementsAre(until(1), until(0), until(1'800'000'002'000)));
}

TEST_F(Draining, ARefusalKeepsTheNodeAndSaysWhy) {
    gcs.drain_reply.set_accepted(false);
    gcs.drain_reply.set_refusal("busy");
    const Observation observation = drain({node_id('1')});
    EXPECT_THAT(observation.drain_replies, ElementsAre(DrainReply{node_id('1'), false, "busy"}));
    EXPECT_EQ(observation.members.at(1).state, Member::State::running);
    EXPECT_EQ(gcs.drains.at(0).reason(), wire::DrainCall::IDLE);
}

TEST_F(Draining, ADeadlineOutOfRangeIsNone) {
    for (const Seconds deadline : {0.0, -5.0, std::numeric_limits<double>::infinity()}) {
        drain({node_id('1'), Drain::Reason::when_done, "", deadline});
        EXPECT_EQ(gcs.drains.back().deadline_ms(), 0);
    }
}

TEST_F(Draining, TheHeadAndMalformedIdsNeverReachTheGcs) {
    for (const std::string& id : {node_id('0'), node_id('z'), std::string("11"), std::string()}) {
        EXPECT_FALSE(drain({id}).drain_replies.at(0).accepted);
    }
    EXPECT_THAT(gcs.drains, IsEmpty());
}

TEST_F(Draining, AFailedCallIsARefusal) {
    gcs.failing = {"DrainNode"};
    const DrainReply reply = drain({node_id('1')}).drain_replies.at(0);
    EXPECT_FALSE(reply.accepted);
    EXPECT_THAT(reply.message, HasSubstr("broken on purpose"));
}

TEST_F(Draining, ACallThatHangsBlocksNothing) {
    gcs.hanging = {"DrainNode"};
    connector().drain({node_id('1')});
    EXPECT_THAT(observe().drain_replies, IsEmpty());
    made.reset();
}

const NodeType small{.name = "small", .instance_type = "m5.large", .resources = {{"CPU", 2 * one}, {"memory", one}}};
const NodeType bare_gpu{.name = "gpu", .resources = {{"CPU", 8 * one}, {"GPU", one}}};
const std::string alarm_key = "/__autoscaling_error";
const std::string cluster_config_key = "__autoscaler/__autoscaler_cluster_config";

using Reporting = ConnectorTest;

TEST_F(Reporting, EachPendingHostAndFailureIsListed) {
    send({.node_types = {small},
          .pending = {{.node_type = "small", .age = 4}, {"small"}, {"small", "i-1", "10.0.0.1", "starting"}},
          .failures = {{FailureKind::capacity, "sold \xff out", "b", "small", 10, 3}}});

    ASSERT_EQ(gcs.report.launches_size(), 2);
    EXPECT_EQ(gcs.report.launches(0).instance_type(), "m5.large");
    EXPECT_EQ(gcs.report.launches(0).count(), 1);
    EXPECT_EQ(gcs.report.launches(0).asked_at(), now - 4);
    ASSERT_EQ(gcs.report.starting_size(), 1);
    EXPECT_EQ(gcs.report.starting(0).machine_id(), "i-1");
    ASSERT_EQ(gcs.report.failures_size(), 1);
    EXPECT_EQ(gcs.report.failures(0).reason(), "capacity in b: sold \uFFFD out");
    EXPECT_EQ(gcs.report.failures(0).failed_at(), now - 10);
    EXPECT_EQ(gcs.store["__autoscaler/__autoscaler_v2_enabled"], "1");
}

TEST_F(Reporting, AHighStoredVersionDoesNotHideOurs) {
    gcs.report.set_version(unlimited);
    send({.pending = {{"small"}}});
    EXPECT_EQ(gcs.report.launches_size(), 1);
}

TEST_F(Reporting, OnlyChangesAndTheHeartbeatAreSent) {
    Report report{.node_types = {small}, .pending = {{"small"}}, .alarm = "help", .metrics_address = "10.0.0.1:80"};
    gcs.raylets.add_raylets()->set_node_id(gcs.state.nodes(0).id());
    send(report);
    gcs.calls.clear();
    const auto report_after = [&](Seconds pause) {
        now += pause;
        report.pending[0].age += pause;
        connector().report(report, timeout);
        return std::exchange(gcs.calls, {});
    };
    EXPECT_THAT(report_after(0.1), IsEmpty());
    EXPECT_THAT(report_after(0.9), ElementsAre("GetClusterStatus", "ReportAutoscalingState"));
    report.pending[0].machine_id = "i-1";
    EXPECT_THAT(report_after(0), ElementsAre("GetClusterStatus", "ReportAutoscalingState"));
}

TEST_F(Reporting, EverythingIsSentAgainToAGcsThatWasAway) {
    const Report report{.node_types = {small}, .pending = {{"small"}}, .alarm = "help"};
    send(report);
    const auto stored = std::exchange(gcs.store, {});
    gcs.report.Clear();
    gcs.stop();
    EXPECT_THROW(observe(), Unavailable);
    gcs.start();
    send(report);
    EXPECT_EQ(gcs.store, stored);
    EXPECT_EQ(gcs.report.launches_size(), 1);
}

TEST_F(Reporting, TheAlarmComesAndGoesAndSoDoesAStaleOne) {
    gcs.store[alarm_key] = "from an earlier run";
    send({});
    EXPECT_FALSE(gcs.store.contains(alarm_key));
    send({.alarm = "no \xff list"});
    EXPECT_EQ(gcs.store[alarm_key], "no \uFFFD list");
    send({});
    EXPECT_FALSE(gcs.store.contains(alarm_key));
}

TEST_F(Reporting, AWildcardMetricsHostBecomesOurOwnAddress) {
    send({.metrics_address = "0.0.0.0:44217"});
    EXPECT_EQ(gcs.store["/AutoscalerMetricsAddress"], "127.0.0.1:44217");
    send({.metrics_address = "metrics.example:80"});
    EXPECT_EQ(gcs.store["/AutoscalerMetricsAddress"], "metrics.example:80");
    send({});
    EXPECT_FALSE(gcs.store.contains("/AutoscalerMetricsAddress"));
}

TEST_F(Reporting, EventsFindWhicheverServiceTheReleaseHas) {
    for (const char* absent : {"ObservabilityPubSubService", "InternalPubSubGcsService"}) {
        made.reset();
        gcs.unimplemented = {absent};
        gcs.driver_lines.clear();
        send({.events = {{Level::info, "hello"}}});
        EXPECT_THAT(gcs.driver_lines, ElementsAre(HasSubstr("hello"))) << absent;
    }
}

TEST_F(Reporting, AnOptionalCallFailsNothingAndIsRepeatedOnlyIfItExists) {
    const Report report{.node_types = {small}, .events = {{Level::info, "hello"}}, .alarm = "help"};
    gcs.failing = {"GetInternalConfig", "GetAllNodeInfo", "ReportClusterConfig", "GcsPublish"};
    send(report);
    EXPECT_EQ(gcs.store[alarm_key], "help");
    gcs.unimplemented = std::exchange(gcs.failing, {});
    send(report);
    send(report);
    EXPECT_EQ(std::ranges::count(gcs.calls, "ReportClusterConfig"), 2);
    EXPECT_EQ(std::ranges::count(gcs.calls, "GetClusterId"), 1);
}

TEST_F(Reporting, EventsGoToDriversAsJsonLines) {
    send({.events = {{Level::info, "Adding \"a\"\n"}, {Level::warning, "\xff"}}});
    EXPECT_THAT(gcs.driver_lines, ElementsAre(R"({"message":"Adding \"a\"\n","severity":"INFO"})",
                                              "{\"message\":\"\uFFFD\",\"severity\":\"WARNING\"}"));
}

class ClusterConfig : public ConnectorTest {
protected:
    std::vector<std::string> groups(const Report& report) {
        send(report);
        wire::ClusterConfig config;
        if (gcs.store.contains(cluster_config_key)) config.ParseFromString(gcs.store[cluster_config_key]);
        std::vector<std::string> texts;
        for (const wire::NodeGroup& group : config.groups()) {
            std::string& text = texts.emplace_back(group.name() + " x" + std::to_string(group.max_count()));
            for (const auto& item : group.resources()) text += " " + item.name() + "=" + std::to_string(item.amount());
        }
        return texts;
    }
};

TEST_F(ClusterConfig, ListsTypesLeadersAndTheHead) {
    const NodeType slice{.name = "slice",
                         .resources = {{"CPU", one / 2}, {"memory", one}},
                         .leader_resources = {{"lead", one}},
                         .max_workers = 9,
                         .hosts = 4};
    EXPECT_THAT(groups({.node_types = {small, slice}}),
                ElementsAre("small x-1 CPU=2 memory=1", "slice x2 CPU=1 lead=1 memory=1", "slice x6 CPU=1 memory=1",
                            "unmanaged x1 memory=100"));
    EXPECT_EQ(groups({.node_types = {small}, .max_workers = 5}).at(0), "small x5 CPU=2 memory=1");
}

TEST_F(ClusterConfig, IsWithdrawnOnceAResourceIsUnknown) {
    NodeType gpu = bare_gpu;
    gpu.resources["memory"] = one;
    EXPECT_EQ(groups({.node_types = {small}}).size(), 2U);
    EXPECT_THAT(groups({.node_types = {small, {.name = "no memory", .resources = {{"CPU", one}}}}}), IsEmpty());
    EXPECT_THAT(groups({.node_types = {small, gpu}}), IsEmpty());
    gpu.resources["accelerator_type:A10G"] = one;
    EXPECT_EQ(groups({.node_types = {small, gpu}}).size(), 3U);

    wire::Node& node = add_node('1', {{"CPU", 2}, {"licence", 1}});
    node.set_node_type("small");
    node.set_machine_id("i-1");
    EXPECT_THAT(groups({.node_types = {small}}), IsEmpty());
}

class Infeasible : public ConnectorTest {
protected:
    /// Whether the request reaches Ray as infeasible when the host reports every request as such.
    bool is_reported(const wire::Request& request) {
        gcs.state.clear_demand();
        add_demand(request);
        report.infeasible = observe().demand;
        send(report);
        return !gcs.report.infeasible().empty();
    }

    Report report{.node_types = {small}};
};

TEST_F(Infeasible, WhatNothingCouldHoldIsGivenBackAsRaySentIt) {
    wire::Request request = request_for({{"CPU", 64}, {"GPU", 0.0003}});
    request.add_selectors();
    ASSERT_TRUE(is_reported(request));
    EXPECT_EQ(gcs.report.infeasible(0).SerializeAsString(), request.SerializeAsString());
    EXPECT_TRUE(is_reported(request_for({{"memory", 1000}})));
    EXPECT_TRUE(is_reported(request_for({{"accelerator_type:A100", 0.001}})));
    EXPECT_TRUE(is_reported(request_for({{"node:10.0.0.9", 0.01}})));
}

TEST_F(Infeasible, NotWhatANodeOrTypeCouldHold) {
    EXPECT_FALSE(is_reported(request_for({{"memory", 100}})));
    EXPECT_FALSE(is_reported(request_for({{"CPU", 2}, {"node:__internal_implicit_resource_a", 1}})));
    report.pending = {{"small", "i-9", "10.0.0.9"}};
    EXPECT_FALSE(is_reported(request_for({{"node:10.0.0.9", 0.01}})));
    report.node_types.clear();
    EXPECT_FALSE(is_reported(request_for({{"CPU", 64}})));
}

TEST_F(Infeasible, NotWhileTheHeadIsBeingReplaced) {
    add_node('1', {{"CPU", 4}});
    gcs.state.mutable_nodes(0)->set_phase(wire::Node::DEAD);
    gcs.state.mutable_nodes(0)->clear_total();
    EXPECT_FALSE(is_reported(request_for({{"node:__internal_head__", 0.001}})));
}

TEST_F(Infeasible, NotForASelectorWhichMayHaveFallbacks) {
    EXPECT_FALSE(is_reported(selecting(request_for({{"CPU", 1}}), "zone", {"nowhere"})));
    EXPECT_FALSE(is_reported(selecting(request_for({}), "zone", {"nowhere"})));
}

TEST_F(Infeasible, NotForAResourceThatRayFindsByItself) {
    report.node_types = {bare_gpu, {.name = "tpu", .resources = {{"TPU", 4 * one}}}};
    EXPECT_FALSE(is_reported(request_for({{"CPU", 1}, {"memory", 1e9}})));
    EXPECT_FALSE(is_reported(request_for({{"object_store_memory", 1e9}})));
    EXPECT_FALSE(is_reported(request_for({{"GPU", 1}, {"accelerator_type:A100", 0.001}})));
    EXPECT_FALSE(is_reported(request_for({{"CPU", 96}, {"TPU-v4-8-head", 1}})));
    EXPECT_TRUE(is_reported(request_for({{"GPU", 2}, {"accelerator_type:A100", 0.001}})));
}

TEST_F(Infeasible, NotWorkInsideAGang) {
    const std::string share = "CPU_group_" + std::string(36, 'a');
    add_demand(request_for({{share, 1}}));
    report.infeasible = {{{{{share, one}}}}};
    send(report);
    EXPECT_THAT(gcs.report.infeasible(), IsEmpty());
}

TEST_F(Infeasible, NotWhileARequestThatTheHostHasNotJudgedSharesTheShape) {
    const wire::Request large = request_for({{"CPU", 64}});
    ASSERT_TRUE(is_reported(selecting(large, "zone", {"a"})));
    observe_after(1);
    add_demand(large);
    connector().report(report, timeout);
    EXPECT_THAT(gcs.report.infeasible(), IsEmpty());
}

TEST_F(Infeasible, GangsAndMinimumsFollowTheSameCare) {
    report.node_types = {bare_gpu};
    const wire::Request full = request_for({{"CPU", 8}});
    add_gang("a:STRICT_PACK|PENDING", {full, full});
    add_gang("b:PACK|PENDING", {request_for({{"CPU", 1}, {"memory", 1e9}})});
    add_gang("c:PACK|PENDING", {full});
    add_minimum(request_for({{"CPU", 1}, {"memory", 1e9}}));
    report.infeasible_gangs = {"a", "b", "gone"};
    report.infeasible_minimum = observe().minimum;
    send(report);
    ASSERT_EQ(gcs.report.infeasible_gangs_size(), 1);
    EXPECT_EQ(gcs.report.infeasible_gangs(0).summary(), "a:STRICT_PACK|PENDING");
    EXPECT_THAT(gcs.report.infeasible_minimums(), IsEmpty());

    add_minimum(request_for({{"GPU", 2}}));
    report.infeasible_minimum = observe().minimum;
    send(report);
    EXPECT_EQ(gcs.report.infeasible_minimums_size(), 1);
}

}  // namespace
}  // namespace trimtab::ray
