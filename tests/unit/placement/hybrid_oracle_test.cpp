// On random clusters, hybrid agrees with a plain sort of all nodes, and every policy's counted calls with its single
// ones.
#include <gtest/gtest.h>

#include <random>

#include "tests/bench/scan_and_sort.hpp"
#include "tests/unit/placement/bench.hpp"

namespace trimtab::planner {
namespace {

struct Case {
    explicit Case(std::uint64_t seed) : random(seed) {
        for (std::int64_t left = 1 + below(12); left > 0; --left) {
            Node& node = nodes.emplace_back(Node{.id = std::to_string(100 + left)});
            for (const char* resource : {"CPU", "memory", "GPU", "licence"}) {
                const std::int64_t total = resource[0] == 'G' ? below(2) * (1 + below(4)) : 4 << below(3);
                node.total[resource] = total * one;
                node.available[resource] = (total - below(2) * below(total + 1)) * one;
            }
            eligible.push_back(left == 1 || below(5) > 0 ? 1 : 0);
        }
        for (const char* resource : {"CPU", "memory", "licence"}) request[resource] = below(4) * one / 2;
        if (below(3) == 0) request["GPU"] = std::array{3 * one / 10, one, 2 * one}.at(below(3));
        threshold = static_cast<double>(below(5)) / 4;
        avoid_gpu_nodes = below(2) == 0;
        question.count = 1 + below(60);
        if (below(3) == 0) question.max_per_node = 1 + below(4);
        if (below(2) == 0) question.preferred = static_cast<std::uint32_t>(below(std::ssize(nodes)));
    }

    std::int64_t below(std::int64_t limit) { return static_cast<std::int64_t>(random() % limit); }

    NodeTable table() const {
        std::vector<const Node*> pointers;
        pointers.reserve(nodes.size());
        for (const Node& node : nodes) pointers.push_back(&node);
        return NodeTable(pointers);
    }

    std::mt19937_64 random;
    std::vector<Node> nodes;
    std::vector<std::uint8_t> eligible;
    Resources request;
    double threshold = 0;
    bool avoid_gpu_nodes = false;
    PolicyQuestion question;
};

/// Asks `counting` about all of the case's requests at once, and `single` about one after another.
void expect_same_counts(Case& random, const PluginSpec& counting, const PluginSpec& single) {
    NodeTable table = random.table();
    const std::vector<Need> needs = table.needs(random.request);
    random.question.needs = needs;
    random.question.eligible = random.eligible;

    std::vector<std::int64_t> counted(table.size());
    PolicyCaller at_once(counting, {});
    for (const trimtab_pick& pick : at_once.ask(table, random.question)) counted[pick.node] = pick.count;

    std::vector<std::int64_t> one_by_one(table.size());
    std::vector<std::uint8_t> open = random.eligible;
    PolicyCaller in_turn(single, {});
    for (std::int64_t left = random.question.count; left > 0 && std::ranges::count(open, 1) > 0; --left) {
        const auto picks =
            in_turn.ask(table, {.needs = needs, .eligible = open, .preferred = random.question.preferred});
        if (picks.empty()) break;
        const std::uint32_t node = picks.front().node;
        table.take(node, needs, 1);
        if (++one_by_one[node] == random.question.max_per_node) open[node] = 0;
    }
    ASSERT_EQ(counted, one_by_one);
}

TEST(HybridOracle, CountedCallsChooseAsScanAndSortDoesOneByOne) {
    PluginSpec hybrid = Bench::hybrid(Value::table());
    for (std::uint64_t seed = 0; seed < 1500 && !HasFailure(); ++seed) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        Case random(seed);
        hybrid.settings.set("threshold", random.threshold);
        hybrid.settings.set("avoid_gpu_nodes", random.avoid_gpu_nodes);
        expect_same_counts(random, hybrid, test::ScanAndSort::like(hybrid));
    }
}

TEST(CountedCalls, OfSpreadAndBinpackEqualSingleOnes) {
    for (const std::string name : {"spread", "binpack"}) {
        const PluginSpec policy = test::default_plugin("policy", name);
        for (std::uint64_t seed = 0; seed < 500 && !HasFailure(); ++seed) {
            SCOPED_TRACE(name + ", seed " + std::to_string(seed));
            Case random(seed);
            expect_same_counts(random, policy, policy);
        }
    }
}

/// Hybrid and scan-and-sort, each with a placer, put through the same random life. The second placer's cache is so
/// small that its table keeps starting afresh, which checks what the first one carries over when nodes come and go.
class PlacerPair {
public:
    PlacerPair(const PluginSpec& hybrid, std::uint64_t seed, std::size_t shapes)
        : random_(seed), fast_(hybrid, {.seed = seed}), slow_(test::ScanAndSort::like(hybrid), {.seed = seed}, 8192) {
        for (std::size_t left = 20 + below(130) + shapes / 100 * 500; left > 0; --left) join();
        while (requests_.size() < shapes) requests_.push_back(any_request());
    }

    /// `releases` in ten steps end some work.
    void step(std::size_t releases) {
        while (below(members_change_every_) == 0) change_members();
        if (below(10) < releases && !running_.empty()) return release();
        const Request& request = requests_[below(requests_.size())];
        if (below(200) == 0) return place_gang(request);

        const PlaceOptions options{.preferred = below(3) == 0 ? any_node() : no_index};
        const Decision got = fast_.place(*fast_.intern(request), options);
        const Decision expected = slow_.place(*slow_.intern(request), options);
        ASSERT_EQ(std::tie(got.outcome, got.node, got.gpus), std::tie(expected.outcome, expected.node, expected.gpus));
        if (got.placed()) running_.emplace_back(&request, got);
    }

private:
    std::size_t below(std::size_t limit) { return random_() % limit; }
    Amount some(std::size_t limit) { return static_cast<Amount>(below(limit)); }
    NodeNumber any_node() { return static_cast<NodeNumber>(below(added_)); }

    Request any_request() {
        Request request{{{"CPU", some(9) * one / 2}, {"memory", some(40) * one / 4}, {"licence", some(5) / 4 * one}}};
        if (below(3) == 0) request.resources["GPU"] = std::array{one / 4, 6 * one / 10, one, 2 * one}.at(below(4));
        if (below(4) == 0) request.selectors = {zone("0"), zone("1")};
        return request;
    }

    void join() {
        const Resources total{{"CPU", (4 << below(3)) * one},
                              {"memory", (16 + some(30)) * one},
                              {"GPU", some(2) * some(5) * one},
                              {"licence", some(3) * one}};
        const Node fresh = node(std::to_string(random_()), total, {}, {{"zone", std::to_string(below(3))}});
        fast_.add(fresh);
        slow_.add(fresh);
        ++added_;
    }

    void change_members() {
        const std::vector<NodeNumber> numbers = fast_.numbers();
        const NodeNumber number = numbers[below(numbers.size())];
        const std::size_t change = below(4);
        if (change == 0 || numbers.size() < 20) return join();
        const auto action = std::array{&Placer::drain, &Placer::resume, &Placer::remove}.at(change - 1);
        for (Placer* placer : {&fast_, &slow_}) (placer->*action)(number);
    }

    void release() {
        std::swap(running_[below(running_.size())], running_.back());
        const auto& [request, decision] = running_.back();
        for (Placer* placer : {&fast_, &slow_}) placer->release(*placer->intern(*request), decision);
        running_.pop_back();
    }

    /// A counted call, between single ones, reports changes that the index must not miss.
    void place_gang(const Request& request) {
        const Placer::GangShape gang{Strategy::strict_spread,
                                     {{fast_.intern({{{"CPU", request.resources.at("CPU")}}}), 2}}};
        fast_.release(gang, fast_.place(gang));
    }

    std::mt19937_64 random_;
    Placer fast_;
    Placer slow_;
    std::size_t members_change_every_ = std::array{3, 40, 1500}.at(below(3));
    std::size_t added_ = 0;
    std::vector<Request> requests_;
    std::vector<std::pair<const Request*, Decision>> running_;
};

TEST(HybridOracle, TheIndexChoosesAsScanAndSortDoes) {
    for (std::uint64_t seed = 0; seed < 16; ++seed) {
        const Value settings = Value::table({{"threshold", std::array{0.5, 0.0, 0.5, 1.0}.at(seed % 4)},
                                             {"top_k_fraction", std::array{0.2, 0.0, 1.0}.at(seed % 3)},
                                             {"top_k_absolute", seed == 7 ? 5 : 1},
                                             {"avoid_gpu_nodes", seed % 5 != 4}});
        PlacerPair placers(Bench::hybrid(settings), seed, seed == 15 ? 150 : 12 + seed % 2 * 78);
        for (int step = 0; step < 4500; ++step) {
            placers.step(std::array{1, 4, 7}.at(step / 1500));  // the cluster fills, churns and empties
            ASSERT_FALSE(HasFailure()) << "seed " << seed << ", step " << step;
        }
    }
}

}  // namespace
}  // namespace trimtab::planner
