#include <cmath>
#include <filesystem>
#include <fstream>

#include "tests/unit/ray/fake_gcs.hpp"

namespace trimtab::ray {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::ThrowsMessage;

const std::string group(36, 'a');
const std::string implicit = "node:__internal_implicit_resource_serve";

using ParsedState = ConnectorTest;

TEST_F(ParsedState, MembersKeepTheirIdentityStateAndIdleTime) {
    wire::Node& idle = add_node('3', {{"CPU", 4}});
    idle.set_phase(wire::Node::IDLE);
    idle.set_idle_ms(2500);
    idle.set_machine_id("i-3");
    idle.set_node_type("small");
    idle.set_address("10.0.0.3");
    *idle.mutable_available() = idle.total();
    idle.add_labels()->set_key("zone");
    idle.mutable_labels(0)->set_value("b");
    add_node('2', {}).set_phase(wire::Node::DEAD);
    add_node('1', {{"CPU", 4}}).set_phase(wire::Node::DRAINING);
    add_node('4', {{"CPU", 4}}).set_idle_ms(900);

    const auto members = observe().members;
    ASSERT_EQ(members.size(), 5U);
    EXPECT_TRUE(members[0].head);
    EXPECT_EQ(members[1].state, Member::State::draining);
    EXPECT_EQ(members[2].state, Member::State::dead);
    EXPECT_EQ(members[3], (Member{.id = node_id('3'),
                                  .machine_id = "i-3",
                                  .node_type = "small",
                                  .address = "10.0.0.3",
                                  .idle = 2.5,
                                  .total = {{"CPU", 4 * one}},
                                  .available = {{"CPU", 4 * one}},
                                  .labels = {{"zone", "b"}}}));
    EXPECT_EQ(members[4].idle, 0);
}

TEST_F(ParsedState, CapacityGainsImplicitResourcesAndLosesNonsense) {
    wire::Node& node = add_node('1', {{"CPU", 4}, {"GPU", 2}, {"TPU", NAN}, {"CPU_group_0_" + group, 1}});
    *node.mutable_available() =
        request_for({{"CPU", 9}, {"GPU", -1}, {"stray", 1}, {implicit, 0}, {implicit + "2", 0.25}}).resources();

    const Member member = observe().members.at(1);
    EXPECT_EQ(member.total, (Resources{{"CPU", 4 * one}, {"GPU", 2 * one}, {implicit, one}, {implicit + "2", one}}));
    EXPECT_EQ(member.available, (Resources{{"CPU", 4 * one}, {implicit + "2", one / 4}}));
}

TEST_F(ParsedState, ANodeThatHasJustTakenABundleIsNotIdle) {
    wire::Node& node = add_node('1', {{"CPU", 4}});
    node.set_phase(wire::Node::IDLE);
    node.set_idle_ms(600'000);
    node.add_dynamic_labels()->set_key("_PG_" + group);
    EXPECT_EQ(observe().members.at(1).idle, 0);
    EXPECT_TRUE(observe().members.at(1).holds_bundle);
    EXPECT_FALSE(observe().members.at(0).holds_bundle);
}

TEST_F(ParsedState, EqualRequestsMergeWhateverTheirOrder) {
    wire::Request any_node = request_for({{"CPU", 1}, {"GPU", 0}});
    any_node.add_selectors();
    const wire::Request cpu = request_for({{"CPU", 1}});
    add_demand(selecting(selecting(cpu, "zone", {"c", "b"}), "market", {"spot"}, wire::Term::NOT_IN), 2);
    add_demand(any_node, 10);
    add_demand(selecting(selecting(cpu, "market", {"spot"}, wire::Term::NOT_IN), "zone", {"b", "c", "b"}), 3);
    add_demand(cpu, 20);

    const std::vector<Demand> expected{{{{{"CPU", one}}}, 30},
                                       {{{{"CPU", one}}, {{{"market", {"spot"}, true}, {"zone", {"b", "c"}}}}}, 5}};
    EXPECT_EQ(observe().demand, expected);
    std::reverse(gcs.state.mutable_demand()->begin(), gcs.state.mutable_demand()->end());
    EXPECT_EQ(observe().demand, expected);
}

TEST_F(ParsedState, AnEmptyBundleCountsOnlyWithASelector) {
    add_demand(request_for({}));
    add_demand(selecting(request_for({}), "zone", {"b"}));
    EXPECT_THAT(observe().demand, ElementsAre(Demand{{{}, {{{"zone", {"b"}}}}}, 1}));
}

TEST_F(ParsedState, AmountsAreTruncatedAsRayDoes) {
    add_demand(request_for({{"GPU", 0.12349}, {"memory", 1e12}, {"dust", 0.00009}, {"vast", 1e300}}));
    const Resources resources = observe().demand.at(0).request.resources;
    EXPECT_EQ(resources.at("GPU"), 1234);
    EXPECT_EQ(resources.at("memory"), 1'000'000'000'000 * one);
    EXPECT_FALSE(resources.contains("dust"));
    EXPECT_GT(resources.at("vast"), resources.at("memory"));
}

TEST_F(ParsedState, EveryAmountThatRayCanHoldComesBackExactly) {
    for (Amount amount = 1; amount <= 2 * one; ++amount) add_demand(request_for({{"GPU", to_units(amount)}}));
    const auto demand = observe().demand;
    ASSERT_EQ(demand.size(), 2U * one);
    for (Amount amount = 1; amount <= 2 * one; ++amount) {
        ASSERT_EQ(demand[amount - 1].request.resources.at("GPU"), amount);
    }
}

TEST_F(ParsedState, WorkInsideAGangIsDroppedButALookalikeIsNot) {
    add_demand(request_for({{"CPU_group_0_" + group, 1}, {"bundle_group_" + group, 0.001}}));
    add_demand(request_for({{"bundle_group_" + group, 0.001}, {implicit, 0.5}}));
    add_demand(request_for({{"my_group_a", 1}}));
    EXPECT_THAT(observe().demand, ElementsAre(Demand{{{{"my_group_a", one}}}, 1}));
}

TEST_F(ParsedState, GangsHaveStrategySelectorsCountsAndTheirPlacedNodes) {
    const wire::Request cpu = request_for({{"CPU", 1}});
    add_gang("d:STRICT_SPREAD|RESCHEDULING", {cpu, selecting(cpu, "zone", {"b"}), cpu});
    add_gang("c:STRICT_PACK|PENDING", {cpu});
    add_gang("b:SPREAD|PENDING", {cpu}).clear_alternatives();
    add_gang("a:PACK|PENDING", {cpu});
    add_node('1', {{"CPU", 1}}).add_dynamic_labels()->set_key("_PG_d");
    add_node('2', {{"CPU", 1}}).add_dynamic_labels()->set_key("_PG_e");

    const Demand one_cpu{{{{"CPU", one}}}, 1};
    EXPECT_THAT(observe().gangs,
                ElementsAre(Gang{"a", Strategy::pack, {one_cpu}}, Gang{"b", Strategy::spread, {one_cpu}},
                            Gang{"c", Strategy::strict_pack, {one_cpu}},
                            Gang{"d",
                                 Strategy::strict_spread,
                                 {{one_cpu.request, 2}, {{{{"CPU", one}}, {{{"zone", {"b"}}}}}, 1}},
                                 {node_id('1')}}));
}

TEST_F(ParsedState, AMinimumCopiedFromRunningNodesStaysSatisfiable) {
    add_node('1', {{"CPU", 8}, {"node:10.0.0.1", 1}});
    add_minimum(request_for({{"CPU", 8}, {"node:10.0.0.1", 1}, {"object_store_memory", 2e9}}));
    add_minimum(request_for({{"CPU", 8}, {"node:10.0.0.9", 1}}));
    add_minimum(request_for({{"CPU", 1}, {"GPU", 0}, {"CPU_group_" + group, 1}}), 3);
    add_minimum(request_for({{"GPU", 0}}));
    EXPECT_THAT(observe().minimum,
                ElementsAre(Demand{{{{"CPU", one}}}, 3}, Demand{{{{"CPU", 8 * one}, {"node:10.0.0.1", one}}}, 1}));
}

TEST_F(ParsedState, MalformedRecordsAreLoggedOnceAndTheRestIsKept) {
    const wire::Request cpu = request_for({{"CPU", 1}});
    gcs.state.add_nodes();
    add_demand(request_for({{"CPU", NAN}}));
    add_demand(request_for({{"CPU", -1}}));
    add_demand(cpu, -1);
    add_demand(selecting(cpu, "zone", {"b"}, static_cast<wire::Term::Test>(7)));
    add_demand(request_for({{"bad \xff text", 1}}), 2);
    add_gang("a:CIRCLE|PENDING", {cpu});
    add_gang("b:PACK|PENDING", {cpu, request_for({{"GPU", NAN}})});
    add_gang("c:PACK|PENDING", {cpu});

    observe();
    const Observation observation = observe();
    EXPECT_EQ(observation.members.size(), 1U);
    EXPECT_THAT(observation.demand, ElementsAre(Demand{{{{"bad \xff text", one}}}, 2}));
    EXPECT_THAT(observation.gangs, ElementsAre(testing::Field(&Gang::id, "c")));
    EXPECT_EQ(log.size(), 7U);
}

TEST_F(ParsedState, HugeCountsDoNotOverflow) {
    for (int row = 0; row < 3; ++row) add_demand(request_for({{"CPU", 1}}), unlimited);
    EXPECT_GT(observe().demand.at(0).count, unlimited / 4);
}

using Connection = ConnectorTest;

TEST_F(Connection, MakingAConnectorContactsNothing) {
    EXPECT_EQ(connector().predict({.name = "gpu", .labels = {{"zone", "b"}}}).labels,
              (Labels{{"ray.io/node-group", "gpu"}, {"zone", "b"}}));
    EXPECT_THROW(connector().report({}, timeout), Unavailable);
    EXPECT_THAT(gcs.calls, IsEmpty());
}

TEST_F(Connection, ObservingOnlyReadsAndUsuallyTakesOneCall) {
    observe();
    observe_after(5);
    EXPECT_THAT(gcs.calls, testing::Each(HasSubstr("Get")));
    gcs.calls.clear();
    observe_after(0.05);
    EXPECT_THAT(gcs.calls, ElementsAre("GetClusterStatus"));
}

TEST_F(Connection, ANewClusterShowsInTheVeryNextObservation) {
    const std::string old_id = observe().cluster_id;
    gcs.cluster_id.assign(28, '\xab');
    EXPECT_THROW(connector().report({}, timeout), Unavailable);
    EXPECT_THAT(gcs.store, IsEmpty());
    EXPECT_THAT(observe().cluster_id, testing::StartsWith("abab"));
    gcs.cluster_id.assign(28, '\x01');
    EXPECT_EQ(observe().cluster_id, old_id);
}

TEST_F(Connection, AReturningGcsIsSeenAtOnceHoweverLongItWasAway) {
    const std::string id = observe().cluster_id;
    gcs.stop();
    for (int attempt = 0; attempt < 20; ++attempt) {
        EXPECT_THAT([&] { observe_after(0.3); }, ThrowsMessage<Unavailable>(HasSubstr(gcs.address())));
    }
    gcs.start();
    EXPECT_EQ(observe_after(0.5).cluster_id, id);
}

TEST_F(Connection, ASilentGcsTimesOut) {
    observe();
    gcs.hanging = {"GetClusterStatus"};
    EXPECT_THAT([&] { connector().observe(0.05); }, ThrowsMessage<Unavailable>(HasSubstr("in time")));
}

TEST_F(Connection, AStateAboveFourMegabytesIsRead) {
    gcs.state.set_session_name(std::string(8 << 20, 's'));
    EXPECT_EQ(observe().session_name.size(), 8U << 20);
}

TEST_F(Connection, AnHttpProxyIsNotUsed) {
    const FakeGcs no_proxy_at_all;
    set_variable("grpc_proxy", "http://" + no_proxy_at_all.address());
    set_variable("no_grpc_proxy", "");
    EXPECT_EQ(observe().members.size(), 1U);
}

TEST_F(Connection, WorkersJoinTheHeadsOwnAddressUnlessToldOtherwise) {
    EXPECT_EQ(observe().join, (Join{.address = "127.0.0.2" + gcs.address().substr(gcs.address().find(':')),
                                    .machine_id_variable = "RAY_CLOUD_INSTANCE_ID"}));
    made.reset();
    settings.set("join_address", "[fd00::1]:7000");
    EXPECT_EQ(observe().join.address, "[fd00::1]:7000");
}

TEST_F(Connection, AGcsWithoutItsHeadIsNotReady) {
    gcs.state.clear_nodes();
    EXPECT_THAT([&] { observe(); }, ThrowsMessage<Unavailable>(HasSubstr("head")));
}

TEST_F(Connection, TheReportPeriodComesFromTheSettingThenTheGcsThenTheEnvironment) {
    const auto period = [&] {
        made.reset();
        return observe().report_period;
    };
    EXPECT_EQ(period(), 2);
    set_variable("RAY_gcs_pull_resource_loads_period_milliseconds", "100");
    EXPECT_EQ(period(), 1.1);
    set_variable("RAY_core_worker_internal_heartbeat_ms", "100");
    EXPECT_EQ(period(), 0.2);
    EXPECT_EQ(observe().join.environment.at("RAY_core_worker_internal_heartbeat_ms"), "100");
    gcs.system_config = R"({"gcs_pull_resource_loads_period_milliseconds": 250})";
    EXPECT_EQ(period(), 0.35);
    settings.set("report_period_s", 3.0);
    EXPECT_EQ(period(), 3);
}

TEST_F(Connection, DemandBesideRoomForItHasToLastForOneMoreReport) {
    wire::Node& node = add_node('1', {{"CPU", 2}});
    add_demand(request_for({{"CPU", 1}}), 50);
    EXPECT_EQ(observe().report_period, 2);
    *node.mutable_available() = node.total();
    EXPECT_EQ(observe().report_period, 3);
}

TEST_F(Connection, ABadAddressNamesItsSetting) {
    for (const char* address : {"", "head", "head:", ":6379", "head:0", "head:70000", "ray://head:10001", "::1:80"}) {
        settings.set("address", address);
        EXPECT_THAT([&] { connector(); }, testing::Throws<Invalid>(testing::Property(&Invalid::key, "address")));
    }
}

TEST_F(Connection, TlsNeedsAllThreeFiles) {
    set_variable("RAY_USE_TLS", "True");
    set_variable("RAY_TLS_SERVER_CERT", "cert.pem");
    settings.set("tls_ca_file", "ca.pem");
    EXPECT_THAT([&] { connector(); }, testing::Throws<Invalid>(testing::Property(&Invalid::key, "tls_key_file")));
    settings.set("tls", false);
    EXPECT_THAT(observe().join.environment, IsEmpty());
}

class Token : public ConnectorTest {
protected:
    Token() {
        gcs.token = "sesame";
        std::filesystem::create_directories(file.parent_path());
    }
    ~Token() override { std::filesystem::remove_all(home); }

    const std::filesystem::path home = testing::TempDir() + "trimtab-token-" + std::to_string(getpid());
    const std::filesystem::path file = home / ".ray/auth_token";
};

TEST_F(Token, IsFoundWhereRayLooksAndPassedOnAsASecret) {
    std::ofstream(file) << "\xEF\xBB\xBFsesame\r\n";
    set_variable("RAY_AUTH_MODE", "token");
    const std::vector<std::pair<std::string, std::string>> rising_precedence{
        {"HOME", home}, {"RAY_AUTH_TOKEN_PATH", home / "moved"}, {"RAY_AUTH_TOKEN", "sesame"}};
    for (const auto& [name, value] : rising_precedence) {
        set_variable(name, value);
        made.reset();
        const Join join = observe().join;
        EXPECT_EQ(join.environment, (Labels{{"RAY_AUTH_MODE", "token"}}));
        EXPECT_EQ(join.secret_environment, (Labels{{"RAY_AUTH_TOKEN", "sesame"}}));
        if (!std::filesystem::remove(home / "moved") && name == "HOME") std::filesystem::rename(file, home / "moved");
    }
}

TEST_F(Token, ProblemsAreExplainedWithoutTheTokenAndMendedByANewFile) {
    settings.set("token_file", file.string());
    const auto fails_with = [&](const std::string& text) {
        EXPECT_THAT([&] { observe_after(1); },
                    ThrowsMessage<std::runtime_error>(testing::AllOf(HasSubstr(text), Not(HasSubstr("barley")))));
        EXPECT_THAT([&] { observe_after(1); }, Not(testing::Throws<Unavailable>()));
    };
    fails_with(file);
    std::ofstream(file) << "barley\nwheat";
    fails_with("printable");
    std::filesystem::resize_file(file, (1 << 20) + 1);
    fails_with("larger than 1 MiB");
    std::ofstream(file) << "barley";
    fails_with("InvalidAuthToken");
    std::ofstream(file) << "sesame";
    EXPECT_EQ(observe_after(1).members.size(), 1U);
    EXPECT_THAT(log, IsEmpty());
}

TEST_F(Token, ThatIsReplacedWhileConnectedFailsNoCall) {
    settings.set("token_file", file.string());
    std::ofstream(file) << "sesame";
    observe_after(1);
    std::ofstream(file) << (gcs.token = "barley");
    EXPECT_EQ(observe_after(1).join.secret_environment.at("RAY_AUTH_TOKEN"), "barley");
}

class Rivals : public ConnectorTest {
protected:
    void report_as_ray() {
        gcs.state.set_read_count(gcs.state.read_count() + 1);
        if (gcs.report.version() > 2) return;  // dropped, as by a real GCS
        gcs.report.Clear();
        gcs.report.set_version(2);
        gcs.report.set_read_count(gcs.state.read_count());
    }

    void report_as_v1() { gcs.store["/__autoscaling_status"] = "{\"time\": " + std::to_string(now) + "}"; }
};

TEST_F(Rivals, NoneOnAFreshHeadNorInOurOwnReports) {
    for (int beat = 0; beat < 5; ++beat) {
        EXPECT_EQ(observe_after(1).rival, Rival::none);
        send({});
    }
}

TEST_F(Rivals, RaysReportIsDoubtedUntilItChangesOrStaysSilent) {
    report_as_ray();
    EXPECT_EQ(observe().rival, Rival::unsure);
    EXPECT_EQ(observe_after(14).rival, Rival::unsure);
    report_as_ray();
    EXPECT_EQ(observe_after(2).rival, Rival::present);
    EXPECT_EQ(observe_after(14).rival, Rival::present);
    EXPECT_EQ(observe_after(2).rival, Rival::none);
}

TEST_F(Rivals, AMonitorThatHasYetToReportIsWaitedFor) {
    gcs.store["/AutoscalerMetricsAddress"] = "127.0.0.1:44217";
    EXPECT_EQ(observe().rival, Rival::unsure);
    report_as_v1();
    EXPECT_EQ(observe_after(1).rival, Rival::present);
}

TEST_F(Rivals, AnOldV1StatusDelaysNothing) {
    report_as_v1();
    EXPECT_EQ(observe().rival, Rival::unsure);
    made.reset();
    EXPECT_EQ(observe_after(3600).rival, Rival::none);
}

TEST_F(Rivals, AKilledTrimtabIsSucceededAfterThreeSeconds) {
    send({.metrics_address = "127.0.0.1:44217"});
    made.reset();
    EXPECT_EQ(observe().rival, Rival::unsure);
    EXPECT_EQ(observe_after(3).rival, Rival::none);
}

TEST_F(Rivals, ALiveTrimtabIsSeen) {
    send({});
    const auto first = std::move(made);
    EXPECT_EQ(observe().rival, Rival::unsure);
    now += 1;
    first->report({}, timeout);
    EXPECT_EQ(observe().rival, Rival::present);
}

TEST_F(Rivals, ALaterOneIsNotOverwritten) {
    for (int round = 0; round < 2; ++round) {
        EXPECT_EQ(observe_after(20).rival, Rival::none);
        send({});
        now += 1;
        report_as_ray();
        connector().report({.alarm = "ours"}, timeout);
        EXPECT_EQ(gcs.report.trimtab_written_at(), 0);
        EXPECT_FALSE(gcs.store.contains("/__autoscaling_error"));
        EXPECT_EQ(observe().rival, Rival::present);
    }
}

TEST_F(Rivals, WhatOneOverwroteIsRestoredOnceItStops) {
    const Report report{.metrics_address = "10.0.0.1:80"};
    send(report);
    gcs.store["/AutoscalerMetricsAddress"] = "127.0.0.1:44217";
    report_as_v1();
    EXPECT_EQ(observe_after(1).rival, Rival::present);
    now += 20;
    send(report);
    EXPECT_EQ(gcs.store["/AutoscalerMetricsAddress"], "10.0.0.1:80");
}

TEST_F(Rivals, AGcsThatLostOurReportIsNoRival) {
    send({});
    observe_after(1);
    gcs.report.Clear();
    EXPECT_EQ(observe_after(1).rival, Rival::none);
}

}  // namespace
}  // namespace trimtab::ray
