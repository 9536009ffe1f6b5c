// The fragmentation policy, through the plugin boundary.
#include <gtest/gtest.h>
#include <malloc.h>

#include <random>

#include "tests/bench/packing/experiment.hpp"
#include "tests/bench/packing/fgd.hpp"
#include "tests/support/support.hpp"

namespace trimtab::planner {
namespace {

Amount units(double count) {
    return std::llround(count * one);
}

Resources work(double gpus, double cpus = 0, double memory = 0) {
    return {{"GPU", units(gpus)}, {"CPU", units(cpus)}, {"memory", units(memory)}};
}

Node node(const std::string& id, const std::vector<double>& free_devices, double cpus = 64, double memory = 64) {
    Node node{.id = id, .total = work(static_cast<double>(free_devices.size()), cpus, memory)};
    node.available = work(0, cpus, memory);
    for (const double free : free_devices) node.available["GPU"] += node.gpus_free.emplace_back(units(free));
    return node;
}

Node with_free_cpus(Node node, double cpus) {
    node.available["CPU"] = units(cpus);
    return node;
}

/// Asks the policy without taking anything, so that it can be taught a mix on the nodes that it is then tried on.
struct PolicyHarness {
    explicit PolicyHarness(std::vector<Node> first, const Value& settings = Value::table())
        : policy(test::default_plugin("policy", "fragmentation", settings), {}) {
        show(std::move(first));
    }

    /// Starts a new generation.
    void show(std::vector<Node> next) {
        nodes = std::move(next);
        std::vector<const Node*> pointers;
        pointers.reserve(nodes.size());
        for (const Node& each : nodes) pointers.push_back(&each);
        table = std::make_unique<NodeTable>(pointers);
    }

    /// `only` lists the one-letter ids of the eligible nodes; by default all are that could hold the request.
    std::span<const trimtab_pick> picks(const Resources& request, PolicyQuestion question, std::string_view only = "") {
        needs = table->needs(request);
        eligible.assign(table->size(), 0);
        for (std::uint32_t row = 0; row < table->size(); ++row) {
            const bool allowed = only.empty() || only.find(table->node(row).id) != std::string_view::npos;
            eligible[row] = allowed && table->could_hold(row, needs);
        }
        if (std::ranges::count(eligible, 1) == 0) return {};
        question.needs = needs;
        question.eligible = eligible;
        return policy.ask(*table, question);
    }

    /// Each pick as "node", "node:device" or "node*count", or else "full>node".
    std::string ask(const Resources& request, const PolicyQuestion& question = {}) {
        std::string text;
        for (const trimtab_pick& pick : picks(request, question)) {
            text += (text.empty() ? "" : " ") + table->node(pick.node).id;
            if (pick.gpu != no_index) text += ":" + std::to_string(pick.gpu);
            if (pick.count > 1) text += "*" + std::to_string(pick.count);
        }
        return text.empty() ? "full>" + table->node(policy.queue_on()).id : text;
    }

    void teach(const Resources& request, int calls, std::string_view only = "", std::uint32_t flags = 0) {
        for (int call = 0; call < calls; ++call) picks(request, {.flags = flags}, only);
    }

    PolicyCaller policy;
    std::vector<Node> nodes;
    std::unique_ptr<NodeTable> table;
    std::vector<Need> needs;
    std::vector<std::uint8_t> eligible;
};

/// A share of 0.2 belongs on device 0 if halves are to follow, and on device 1 if shares of 0.7 are.
const std::vector<Node> two_gaps{node("a", {0.7, 0.5})};

TEST(Fragmentation, LeavesGapsThatTheMixCanFill) {
    for (const auto& [common, expected] : {std::pair{0.5, "a:0"}, std::pair{0.7, "a:1"}}) {
        PolicyHarness harness(two_gaps);
        harness.teach(work(common), 100);
        EXPECT_EQ(harness.ask(work(0.2)), expected);
    }
}

TEST(Fragmentation, KnowsThatThreeThirdsFit) {
    PolicyHarness harness({node("a", {0.6667, 0.5})});
    harness.teach(work(0.3333), 100);
    EXPECT_EQ(harness.ask(work(0.1)), "a:1");
}

TEST(Fragmentation, LearnsNothingFromRepeats) {
    PolicyHarness harness(two_gaps);
    harness.teach(work(0.7), 20);
    harness.teach(work(0.5), 30000, "", TRIMTAB_PLACE_REPEAT);
    EXPECT_EQ(harness.ask(work(0.2)), "a:1");
}

TEST(Fragmentation, WeighsACountedCallByItsCount) {
    for (const std::uint32_t flags : {0U, std::uint32_t{TRIMTAB_PLACE_HYPOTHETICAL}}) {
        PolicyHarness harness(two_gaps);
        harness.teach(work(0.7), 20);
        harness.ask(work(0.5), {.count = 100000, .flags = flags});
        EXPECT_EQ(harness.ask(work(0.2)), "a:0");
    }
}

TEST(Fragmentation, FollowsAMixThatDrifts) {
    for (const auto& [half_life, expected] : {std::pair{50, "a:1"}, std::pair{1000000, "a:0"}}) {
        PolicyHarness harness(two_gaps, Value::table({{"half_life", half_life}}));
        harness.teach(work(0.5), 1000);
        harness.teach(work(0.7), 1000);
        EXPECT_EQ(harness.ask(work(0.2)), expected);
    }
}

TEST(Fragmentation, KeepsTheCpuAndMemoryThatFreeGpusNeed) {
    PolicyHarness harness({node("a", {1}, 10, 64), node("b", {1}, 64, 10), node("c", {1, 1}, 64, 64)});
    harness.teach(work(1, 8, 8), 20);
    EXPECT_EQ(harness.ask(work(0, 8, 8)), "c");
}

TEST(Fragmentation, KeepsRoomForRequestsOfSeveralGpus) {
    PolicyHarness harness({node("a", {1, 1}), node("b", {1, 1, 1})});
    EXPECT_EQ(harness.ask(work(1)), "a");
    harness.teach(work(2), 20);
    EXPECT_EQ(harness.ask(work(1)), "b");
}

TEST(Fragmentation, SparesNodesThatSomeWorkCannotDoWithoutAsOthersComeAndGo) {
    PolicyHarness harness({node("b", {1}), node("c", {1}), node("d", {1})});
    EXPECT_EQ(harness.ask(work(1)), "b");
    harness.teach(work(1), 20, "b");
    EXPECT_EQ(harness.ask(work(1)), "c");

    harness.show({node("a", {0}), node("b", {1}), node("d", {1})});
    EXPECT_EQ(harness.ask(work(1)), "d");

    harness.show({node("a", {1}), node("e", {1}), node("f", {1})});
    harness.teach(work(1), 600, "ae");
    EXPECT_EQ(harness.ask(work(1)), "f");
}

TEST(Fragmentation, FillsAGapOnAScarceNodeOnceAllNodesAreOverloaded) {
    const auto nearly_full = [](const std::string& id, double free) {
        std::vector<double> devices(40);
        devices.front() = free;
        return node(id, devices);
    };
    PolicyHarness harness({nearly_full("b", 0.5), nearly_full("c", 1)});
    harness.teach(work(0.5), 20, "b");
    EXPECT_EQ(harness.ask(work(0.5)), "c:0");

    // Work takes the last whole device, and leaves again.
    for (const double free : {0.0, 1.0}) {
        harness.show({nearly_full("b", 0.5), nearly_full("c", free)});
        harness.teach(work(0.5), 1, "b");
    }
    EXPECT_EQ(harness.ask(work(0.5)), "b:0");
}

TEST(Fragmentation, IsBestFitWithoutGpus) {
    PolicyHarness harness({node("a", {}, 8), with_free_cpus(node("b", {}, 8), 3), with_free_cpus(node("c", {}, 8), 5)});
    EXPECT_EQ(harness.ask(work(0, 2)), "b");
    EXPECT_EQ(harness.ask(work(0, 4)), "c");
    EXPECT_EQ(harness.ask(work(0, 2), {.preferred = 0}), "a");
    EXPECT_EQ(harness.ask(work(0, 1), {.count = 10}), "a*2 b*3 c*5");
}

TEST(Fragmentation, PutsOtherWorkOnNodesWithoutGpusFirst) {
    PolicyHarness harness({node("a", {0}), node("b", {1}), node("c", {})});
    EXPECT_EQ(harness.ask(work(0, 1)), "c");
    harness.teach(work(1, 4), 5);
    EXPECT_EQ(harness.ask(work(0, 1)), "c");
    EXPECT_EQ(harness.ask(work(0, 1), {.count = 70}), "a*6 c*64");
}

TEST(Fragmentation, WaitsForTheNodeThatIsNearestToHavingRoom) {
    PolicyHarness harness({node("a", {0.6, 0.6, 0.6}), node("b", {1, 0, 0}), with_free_cpus(node("c", {1, 1, 1}), 1)});
    EXPECT_EQ(harness.ask(work(2, 8)), "full>b");
}

TEST(Fragmentation, SharesOutACountWithoutStrandingGpus) {
    PolicyHarness harness({node("a", {1}, 16), node("b", {1}, 16)});
    harness.teach(work(1, 8), 20);
    EXPECT_EQ(harness.ask(work(0, 2), {.count = 8}), "a*4 b*4");
}

TEST(Fragmentation, AnswersAnyCountInOneCall) {
    PolicyHarness harness({node("a", {1}, 1e10), node("b", {}, 1e10)});
    EXPECT_EQ(harness.ask(work(0, 0.0001), {.count = unlimited}), "a*100000000000000 b*100000000000000");
    EXPECT_EQ(harness.ask(work(0.0001), {.count = unlimited}), "a*10000");
    EXPECT_EQ(harness.ask({}, {.count = unlimited}), "b*" + std::to_string(unlimited));
}

struct RandomInputs {
    std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(engine() % limit); }
    double up_to(double most) { return most * static_cast<double>(below(10001)) / 10000; }

    std::vector<Node> nodes() {
        std::vector<Node> nodes;
        for (char id = 'a'; id < 'm'; ++id) {
            if (id > 'a' && below(3) == 0) continue;
            std::vector<double> devices(below(9));
            for (double& free : devices) free = below(3) == 0 ? up_to(1) : 1;
            nodes.push_back(node({id}, devices, up_to(64), up_to(64)));
        }
        return nodes;
    }

    Resources request() {
        const std::array gpus{0.0, up_to(1), static_cast<double>(1 + below(8))};
        return work(gpus.at(below(3)), below(4) == 0 ? 0 : up_to(8), below(4) == 0 ? 0 : up_to(8));
    }

    std::mt19937_64 engine;
};

// A small cluster at 70% load, where one pod in 100 needs an empty node.
TEST(Fragmentation, KeepsNodesEmptyForLargeRequestsWhileWorkComesAndGoes) {
    const std::vector<packing::Machine> machines(60, {96000, 1000, std::vector(8, packing::whole), ""});
    std::vector<packing::Pod> pods(100, {.cpu = 64000, .gpus = 8, .share = packing::whole});
    for (int pod = 1; pod < 100; ++pod)
        pods[pod] = {.cpu = 2000 + 4000 * (pod % 5), .gpus = 1, .share = packing::whole};
    EXPECT_EQ(churn(packing::policy_scheduler("fragmentation"), machines, pods, 70, 1).large_refused, 0);
}

// The caller refuses any pick that cannot be carried out.
TEST(Fragmentation, PlacesAllThatFitsOnRandomClusters) {
    RandomInputs inputs;
    PolicyHarness harness(inputs.nodes(), Value::table({{"half_life", 20}}));
    for (int call = 0; call < 5000; ++call) {
        if (inputs.below(10) == 0) harness.show(inputs.nodes());
        const PolicyQuestion question{.count = std::array<std::int64_t, 4>{1, 1, 7, 1000000}.at(inputs.below(4)),
                                      .max_per_node = inputs.below(2) == 0 ? unlimited : 1 + inputs.below(3),
                                      .flags = static_cast<std::uint32_t>(inputs.below(4))};
        const auto picks = harness.picks(inputs.request(), question, inputs.below(3) == 0 ? "acegi" : "");
        std::int64_t room = 0;
        for (std::uint32_t row = 0; row < harness.table->size(); ++row) {
            room += harness.eligible[row] *
                    harness.table->columns().room(row, harness.needs, std::min(question.count, question.max_per_node));
        }
        std::int64_t placed = 0;
        for (const trimtab_pick& pick : picks) {
            harness.table->take(pick.node, harness.needs, pick.count, pick.gpu);
            placed += pick.count;
        }
        ASSERT_EQ(placed, std::min(room, question.count)) << "call " << call;
    }
}

TEST(Fragmentation, KeepsItsMemoryBoundedWhenNoTwoRequestsOrNodesAreAlike) {
    RandomInputs inputs;
    PolicyHarness harness({});
    const auto bytes_after = [&](int calls) {
        for (int call = 0; call < calls; ++call) {
            if (call % 100 == 0) harness.show({node(std::to_string(inputs.engine()), std::vector(8, 1.0))});
            harness.picks(inputs.request(), {});
        }
        const auto heap = mallinfo2();
        return heap.uordblks + heap.hblkhd;
    };
    const std::size_t early = bytes_after(2000);
    EXPECT_LT(bytes_after(30000), early + 16384);
}

TEST(Fragmentation, BeatsThePublishedRecordOnAlibabasTrace) {
    const std::filesystem::path folder = packing::trace_folder();
    if (folder.empty()) GTEST_SKIP() << "TRIMTAB_TEST_DATA is unset";
    // FGD's published figures, which must be beaten by three times its deviation between seeds.
    for (const auto& [list, at_100, at_130] : {std::tuple("default", 95.23, 95.39), {"multigpu40", 96.91, 96.99}}) {
        const packing::Filling filling = fill(packing::policy_scheduler("fragmentation"),
                                              packing::read_machines(folder), packing::read_pods(folder, list), 1);
        EXPECT_GT(filling.allocation[100], at_100 + 0.42) << list;
        EXPECT_GT(filling.allocation[130], at_130 + 0.42) << list;
    }
}

// Its lead is least on this list.
TEST(Fragmentation, BeatsFgdOnAnOverloadedClusterWithDepartures) {
    const std::filesystem::path folder = packing::trace_folder();
    if (folder.empty()) GTEST_SKIP() << "TRIMTAB_TEST_DATA is unset";
    const std::vector<packing::Pod> pods = packing::read_pods(folder, "multigpu40");
    const auto allocation = [&](const packing::MakeScheduler& make) {
        return churn(make, packing::read_machines(folder), pods, 130, 7).allocation;
    };
    EXPECT_GT(allocation(packing::policy_scheduler("fragmentation")), allocation(packing::fgd_scheduler(pods)));
}

}  // namespace
}  // namespace trimtab::planner
