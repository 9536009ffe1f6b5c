#include <absl/strings/escaping.h>

#include "tests/unit/ray/fake_gcs.hpp"

namespace trimtab::ray {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class Datasets : public ConnectorTest {
protected:
    Datasets() {
        gcs.has_named_actor = true;
        connector().predict({.name = "cpu", .resources = {{"CPU", 4 * one}}});
        connector().predict({.name = "gpu", .resources = {{"CPU", 8 * one}, {"GPU", one}}});
        connector().predict({.name = "tpu", .resources = {{"CPU", 240 * one}, {"TPU", 4 * one}}});
    }

    void ask_for(double cpus, double gpus, std::int64_t count) {
        add_minimum(request_for({{"CPU", cpus}, {"GPU", gpus}, {"memory", 1000}}), count);
    }

    wire::Node& add_busy(char digit, const std::string& type) {
        wire::Node& node = add_node(digit, type == "cpu" ? Amounts{{"CPU", 4}} : Amounts{{"CPU", 8}, {"GPU", 1}});
        node.set_node_type(type);
        return node;
    }

    void add_gpu_actor(char node, const std::string& name) {
        wire::Actor& actor = *gcs.actors.add_actors();
        actor.set_id(std::to_string(gcs.actors.actors_size()));
        actor.set_phase(wire::Actor::ALIVE);
        actor.set_class_name(name);
        actor.mutable_place()->set_node_id(absl::HexStringToBytes(node_id(node)));
        *actor.mutable_resources() = request_for({{"GPU", 1}}).resources();
    }

    /// What a Dataset that is not busy asks for, for each node that it has been given.
    void ask_to_keep(double cpus, double gpus, std::int64_t count) {
        add_minimum(request_for({{"CPU", cpus}, {"GPU", gpus}, {"memory", 1000}, {"object_store_memory", 100}}), count);
    }

    static wire::Node& idle(wire::Node& node) {
        node.set_phase(wire::Node::IDLE);
        node.set_idle_ms(5000);
        *node.mutable_available() = node.total();
        return node;
    }

    void give_head(double cpus, double memory) {
        *gcs.state.mutable_nodes(0)->mutable_total() =
            request_for({{"node:__internal_head__", 1}, {"CPU", cpus}, {"memory", memory}}).resources();
    }

    std::vector<Demand> minimum_after(Seconds pause) { return observe_after(pause).minimum; }

    void expect_nothing_for(Seconds period) {
        for (const Seconds end = now + period; now < end;) ASSERT_THAT(minimum_after(5), IsEmpty());
    }

    /// The Dataset fills one node of the type, is given `step`, and leaves the second node idle until it goes.
    wire::Node& leave_growth_unused(const std::string& type, const Demand& step) {
        const double cpus = type == "cpu" ? 4 : 8;
        const double gpus = type == "cpu" ? 0 : 1;
        wire::Node& first = add_busy('1', type);
        if (gpus > 0) *first.mutable_available() = request_for({{"CPU", 8}}).resources();
        ask_for(cpus, gpus, 2);
        EXPECT_THAT(observe().minimum, ElementsAre(step));

        wire::Node& second = idle(add_busy('2', type));
        gcs.state.clear_minimums();
        ask_to_keep(cpus, gpus, 2);
        EXPECT_THAT(minimum_after(30), ElementsAre(step)) << "the Dataset may not know of the node yet";
        EXPECT_THAT(minimum_after(50), IsEmpty());
        second.set_phase(wire::Node::DEAD);
        expect_nothing_for(30);
        gcs.state.clear_minimums();
        ask_for(cpus, gpus, 2);
        expect_nothing_for(300);
        return first;
    }

    static Demand cpus(std::int64_t count) {
        return {{{{"CPU", one}}, {Selector{Term{"ray.io/node-group", {"gpu", "tpu"}, true}}}}, count};
    }

    static Demand gpu_nodes(std::int64_t count) { return {{.resources = {{"CPU", 8 * one}, {"GPU", one}}}, count}; }
};

TEST_F(Datasets, OneMoreOfEveryKindBecomesAThirdMoreCpusOnce) {
    for (const char digit : {'1', '2', '3'}) add_busy(digit, "cpu");
    ask_for(4, 0, 4);
    ask_for(8, 1, 1);
    ask_for(240, 0, 1);
    EXPECT_THAT(observe().minimum, ElementsAre(cpus(16)));
    add_busy('4', "cpu");
    EXPECT_THAT(observe_after(60).minimum, ElementsAre(cpus(16)));
}

TEST_F(Datasets, GetNoMoreThanTheyAskedFor) {
    for (const char digit : {'1', '2', '3', '4', '5', '6'}) add_busy(digit, "cpu");
    ask_for(4, 0, 7);
    EXPECT_THAT(observe().minimum, ElementsAre(cpus(28)));
}

TEST_F(Datasets, GetNothingWhileANodeIsIdleOrOnceItHasLeft) {
    add_busy('1', "cpu");
    wire::Node& node = idle(add_busy('2', "cpu"));
    ask_for(4, 0, 3);
    expect_nothing_for(60);
    node.set_phase(wire::Node::DRAINING);
    expect_nothing_for(5);
    node.set_phase(wire::Node::DEAD);
    expect_nothing_for(120);
}

TEST_F(Datasets, DoNotGetBackANodeThatAStaleRequestStillHas) {
    add_busy('1', "cpu");
    add_busy('2', "gpu");
    add_gpu_actor('2', "MapWorker(MapBatches(Model))");
    wire::Node& cpu = idle(add_busy('3', "cpu"));
    wire::Node& gpu = idle(add_busy('4', "gpu"));
    observe();
    cpu.set_phase(wire::Node::DEAD);
    gpu.set_phase(wire::Node::DRAINING);
    expect_nothing_for(5);
    // The Dataset starts only now, and its coordinator has yet to notice.
    ask_to_keep(4, 0, 2);
    ask_to_keep(8, 1, 2);
    expect_nothing_for(20);

    gcs.state.clear_minimums();
    ask_to_keep(4, 0, 1);
    ask_to_keep(8, 1, 2);
    expect_nothing_for(5);
    gpu.set_phase(wire::Node::DEAD);
    expect_nothing_for(180);
}

TEST_F(Datasets, ThatAreBusyGrowAtOnceAfterLosingAWorker) {
    add_busy('1', "cpu");
    wire::Node& lost = add_busy('2', "cpu");
    observe();
    lost.set_phase(wire::Node::DEAD);
    ask_for(4, 0, 2);
    EXPECT_THAT(minimum_after(1), ElementsAre(cpus(5)));
}

TEST_F(Datasets, GrowBesideAHeadThatTheirRequestLeavesOut) {
    for (const double memory : {500, 1000}) {
        made.reset();
        gcs.state.mutable_nodes()->DeleteSubrange(1, gcs.state.nodes_size() - 1);
        gcs.state.clear_minimums();
        give_head(4, memory);
        add_node('1', {{"CPU", 4}, {"memory", 1000}});
        ask_for(4, 0, 2);
        EXPECT_THAT(observe().minimum, ElementsAre(Demand{{.resources = {{"CPU", one}}}, 11})) << memory;
    }
}

TEST_F(Datasets, GrowFromZeroOnATypeThatIsJustLikeTheHead) {
    give_head(4, 1000);
    connector().predict({.name = "cpu", .resources = {{"CPU", 4 * one}, {"memory", 1000 * one}}});
    ask_for(4, 0, 1);
    EXPECT_THAT(observe().minimum, ElementsAre(cpus(5)));
}

TEST_F(Datasets, GetNothingForACopyOfTheHead) {
    give_head(2, 1000);
    add_busy('1', "cpu");
    ask_for(4, 0, 1);
    ask_for(2, 0, 1);
    EXPECT_THAT(observe().minimum, IsEmpty());
    gcs.state.clear_minimums();
    ask_to_keep(3, 0, 2);
    EXPECT_THAT(observe().minimum, IsEmpty());
}

TEST_F(Datasets, AGpuNodeThatWentUnusedIsBoughtAgainOnlyForAnotherStage) {
    add_gpu_actor('1', "MapWorker(MapBatches(Model))");
    wire::Node& node = leave_growth_unused("gpu", gpu_nodes(2));
    *node.mutable_available() = node.total();
    gcs.state.clear_minimums();
    ask_to_keep(8, 1, 1);
    expect_nothing_for(20);
    gcs.state.clear_minimums();
    ask_for(8, 1, 2);
    *node.mutable_available() = request_for({{"CPU", 8}}).resources();
    EXPECT_THAT(minimum_after(5), ElementsAre(gpu_nodes(2)));
}

TEST_F(Datasets, CpusThatWentUnusedAreBoughtAgainOnlyForAnotherDataset) {
    wire::Node& node = leave_growth_unused("cpu", cpus(5));
    *node.mutable_available() = node.total();
    EXPECT_THAT(minimum_after(1), IsEmpty());
    node.clear_available();
    expect_nothing_for(20);

    gcs.state.clear_minimums();
    observe();
    ask_for(4, 0, 2);
    EXPECT_THAT(minimum_after(1), ElementsAre(cpus(5)));
}

TEST_F(Datasets, GetAGpuNodeOnlyIfTheyUseThoseThatRun) {
    add_busy('1', "gpu");
    add_gpu_actor('1', "ServeReplica:app:model");
    ask_for(8, 1, 2);
    EXPECT_THAT(observe().minimum, ElementsAre(cpus(3)));
    add_gpu_actor('1', "MapWorker(MapBatches(Model))");
    EXPECT_THAT(observe_after(10).minimum, ElementsAre(gpu_nodes(2), cpus(3)));
}

TEST_F(Datasets, ThatWaitForGpusGetNoCpus) {
    *add_busy('1', "gpu").mutable_available() = request_for({{"CPU", 7}}).resources();
    add_gpu_actor('1', "MapWorker(MapBatches(Model))");
    ask_for(8, 1, 2);
    ask_for(4, 0, 1);
    EXPECT_THAT(observe().minimum, ElementsAre(gpu_nodes(2)));
}

TEST_F(Datasets, AUsersOwnBundlesStayAsTheyAre) {
    add_minimum(request_for({{"GPU", 1}}));
    EXPECT_THAT(observe().minimum, ElementsAre(Demand{{.resources = {{"GPU", one}}}}));

    gcs.has_named_actor = false;
    gcs.state.clear_minimums();
    ask_for(8, 1, 2);
    EXPECT_THAT(observe().minimum,
                ElementsAre(Demand{{.resources = {{"CPU", 8 * one}, {"GPU", one}, {"memory", 1000 * one}}}, 2}));
}

}  // namespace
}  // namespace trimtab::ray
