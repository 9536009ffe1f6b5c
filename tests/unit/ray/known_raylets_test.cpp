#include <absl/strings/escaping.h>

#include <filesystem>
#include <fstream>

#include "tests/unit/ray/fake_gcs.hpp"

namespace trimtab::ray {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Any server will do as a raylet, since it only has to take a connection.
class ChangedCluster : public ConnectorTest {
protected:
    ChangedCluster() {
        state_dir = testing::TempDir() + "trimtab-raylets-" + std::to_string(getpid());
        list('0', old_head);
        worker.set_machine_id("i-1");
        worker.set_node_type("small");
        list('1', old_worker);
    }
    ~ChangedCluster() override { std::filesystem::remove_all(state_dir); }

    void list(char digit, const FakeGcs& server) {
        auto& raylet = *gcs.raylets.add_raylets();
        raylet.set_node_id(absl::HexStringToBytes(node_id(digit)));
        raylet.set_address("127.0.0.1");
        raylet.set_port(std::stoi(Endpoint::parse(server.address())->port));
    }

    void change_cluster() {
        gcs.cluster_id.assign(28, '\x02');
        gcs.state.clear_nodes();
        gcs.raylets.Clear();
        gcs.store.clear();
        gcs.report.Clear();
        add_node('a', {{"node:__internal_head__", 1}});
        list('a', new_head);
    }

    std::vector<std::string> dead_machines() {
        std::vector<std::string> machines;
        for (const Member& member : observe_after(20).members) {
            if (member.state == Member::State::dead) machines.push_back(member.machine_id);
        }
        return machines;
    }

    void expect_refusal() {
        try {
            observe_after(20);
            ADD_FAILURE() << "the other cluster was taken for ours";
        } catch (const std::exception& error) {
            EXPECT_EQ(dynamic_cast<const Unavailable*>(&error), nullptr);
            EXPECT_THAT(error.what(), HasSubstr("another cluster, while 1 worker"));
        }
    }

    const Report report{.node_types = {{.name = "small"}}};
    wire::Node& worker = add_node('1', {{"CPU", 1}});
    FakeGcs old_head;
    FakeGcs old_worker;
    FakeGcs new_head;
};

TEST_F(ChangedCluster, IsLeftAloneWhileAnOldWorkerRunsAlsoAfterARestart) {
    send(report);
    change_cluster();
    gcs.calls.clear();
    expect_refusal();
    made.reset();
    expect_refusal();
    EXPECT_THROW(connector().report(report, timeout), Unavailable);
    connector().drain({node_id('b')});
    EXPECT_THAT(gcs.calls, testing::Each(HasSubstr("Get")));
}

TEST_F(ChangedCluster, ShowsOldWorkersAsDeadForHalfAnHourOnceTheyHaveGone) {
    send(report);
    change_cluster();
    old_head.stop();
    expect_refusal();
    old_worker.stop();
    EXPECT_THAT(dead_machines(), ElementsAre("i-1"));
    send(report);
    made.reset();
    EXPECT_THAT(dead_machines(), ElementsAre("i-1"));
    now += 1801;
    send(report);
    EXPECT_THAT(dead_machines(), IsEmpty());
}

TEST_F(ChangedCluster, ARefusalProvesNothingWhileTheOldHeadRunsOrTheNewOneRefusesToo) {
    send(report);
    change_cluster();
    old_worker.stop();
    EXPECT_THAT(dead_machines(), IsEmpty());
    old_head.stop();
    new_head.stop();
    EXPECT_THAT(dead_machines(), IsEmpty());
    new_head.start();
    EXPECT_THAT(dead_machines(), ElementsAre("i-1"));
}

TEST_F(ChangedCluster, ARefusalProvesNothingIfTheOldClusterAlwaysRefused) {
    old_head.stop();
    old_worker.stop();
    send(report);
    change_cluster();
    EXPECT_THAT(dead_machines(), IsEmpty());
}

TEST_F(ChangedCluster, ANewNodeOnAnOldPortIsNoOldWorker) {
    send(report);
    change_cluster();
    old_head.stop();
    list('b', old_worker);
    EXPECT_THAT(dead_machines(), ElementsAre("i-1"));
}

TEST_F(ChangedCluster, OtherPeoplesWorkersHoldNothingUp) {
    worker.set_node_type("theirs");
    send(report);
    change_cluster();
    EXPECT_THAT(dead_machines(), IsEmpty());
}

TEST_F(ChangedCluster, AWorkerWithoutItsMachineIdIsKnownByItsAddress) {
    worker.clear_machine_id();
    worker.set_address("10.0.0.1");
    send({.pending = {{"small", "i-1", "10.0.0.1"}}});
    now += 1;
    send({});
    change_cluster();
    expect_refusal();
}

TEST_F(ChangedCluster, ObservingWritesNothingAndADamagedFileIsReplaced) {
    observe();
    EXPECT_FALSE(std::filesystem::exists(state_dir));
    send(report);
    std::ofstream(state_dir + "/raylets.json") << "[1,";
    made.reset();
    send(report);
    EXPECT_THAT(log, ElementsAre(HasSubstr("raylets.json")));
    made.reset();
    change_cluster();
    expect_refusal();
}

TEST_F(ChangedCluster, ASlowLookupOfPortsIsRareAndComesAfterTheReport) {
    gcs.failing = {"GetAllNodeInfo"};
    gcs.on_call = [&](const std::string& method) { now += method == "GetAllNodeInfo" ? 3 : 0; };
    send(report);
    EXPECT_EQ(gcs.calls.back(), "GetAllNodeInfo");

    std::filesystem::remove_all(state_dir);
    wire::Node& newcomer = add_node('2', {{"CPU", 1}});
    newcomer.set_machine_id("i-2");
    newcomer.set_node_type("small");
    for (int tick = 0; tick < 50; ++tick, ++now) send(report);
    // The other is for asking busy nodes about their work.
    EXPECT_EQ(std::ranges::count(gcs.calls, "GetAllNodeInfo"), 2);
    EXPECT_FALSE(std::filesystem::exists(state_dir));

    gcs.failing.clear();
    now += 10;
    send(report);
    made.reset();
    change_cluster();
    expect_refusal();
}

}  // namespace
}  // namespace trimtab::ray
