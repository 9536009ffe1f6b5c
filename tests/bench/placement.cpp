// The time of a hybrid decision against scan-and-sort, each behind the plugin boundary and the same placer.
#include <fmt/core.h>

#include <ctime>
#include <random>

#include "planner/placement/placer.hpp"
#include "tests/bench/scan_and_sort.hpp"
#include "tests/support/support.hpp"

namespace trimtab::planner {
namespace {

constexpr Amount gib = (Amount{1} << 30) * one;

/// It sorts among the other ids, so that a join moves half of the nodes to other rows.
constexpr const char* newest_id = "8-newest";

struct Scenario {
    std::string_view name;
    double fill = 0;  ///< the share of all CPUs that is kept in use
    int shapes = 20;
    int join_every = 0;  ///< decisions between one node's replacement and the next; 0 for never
};

/// Three sizes of CPU node, and one node in four with GPUs.
Node make_node(std::mt19937_64& random) {
    const std::uint64_t kind = random() % 4;
    const Amount cpus = std::array{16, 32, 64, 64}.at(kind);
    Resources total{{"CPU", cpus * one}, {"memory", cpus * 4 * gib}, {"object_store_memory", cpus * gib}};
    if (kind == 3) total["GPU"] = 8 * one;
    return {.id = fmt::format("{:016x}", random()), .total = total, .available = total};
}

/// From 1 to 8 CPUs with 1 to 5 GiB each. One shape in five also needs GPUs, from a quarter of one to four.
Request make_request(int index) {
    const Amount cpus = std::array{1, 2, 4, 8}.at(index % 4);
    Resources resources{{"CPU", cpus * one}, {"memory", cpus * (1 + index % 5) * gib + index / 20 * gib / 256}};
    if (index % 5 == 2) resources["GPU"] = std::array{one / 4, one / 2, one, 4 * one}.at(index % 4);
    return {resources};
}

/// A cluster under steady load: work arrives, and random work ends whenever more than the scenario's share is in use.
/// Each stretch is generated on a second placer and then replayed, so that making up the load is not timed.
class Cluster {
public:
    Cluster(const PluginSpec& policy, int nodes, const Scenario& scenario)
        : generator_(test::default_plugin("policy", "hybrid"), {}), placer_(policy, {}), scenario_(scenario) {
        for (int index = 0; index < scenario.shapes; ++index) {
            const Request request = make_request(index);
            kinds_.push_back({generator_.intern(request), placer_.intern(request), request.resources.at("CPU")});
        }
        for (int index = 0; index < nodes; ++index) {
            const Node node = make_node(random_);
            allowed_ += static_cast<Amount>(scenario.fill * static_cast<double>(node.total.at("CPU")));
            generator_.add(node);
            placer_.add(node);
        }
        // Filling by affinity spares a long wait for the slow policy.
        while (used_ < allowed_) {
            const PlaceOptions options{.affinity = Affinity::hard, .target = static_cast<NodeNumber>(below(nodes))};
            placer_.place(*arrive(options).shape, options);
        }
        time(2000);
    }

    /// Nanoseconds of CPU time for each decision, with its update and the releases that follow.
    double time(int decisions) {
        script_.clear();
        for (int index = 0; index < decisions; ++index) generate_step();
        const std::clock_t start = std::clock();
        for (const Step& step : script_) {
            if (step.action == Action::release) {
                placer_.release(*step.kind->shape, step.decision);
            } else if (step.action == Action::join) {
                replace_newest(placer_, step.decision.node);
            } else if (placer_.place(*step.kind->shape).node != step.decision.node) {
                throw std::logic_error("the policies chose different nodes");
            }
        }
        return static_cast<double>(std::clock() - start) * 1e9 / CLOCKS_PER_SEC / decisions;
    }

private:
    struct Kind {
        Placer::ShapeRef generator_shape;
        Placer::ShapeRef shape;
        Amount cpus = 0;
    };

    enum class Action : std::uint8_t { place, release, join };

    struct Step {
        Action action = Action::place;
        const Kind* kind = nullptr;
        Decision decision;
    };

    std::size_t below(std::size_t limit) { return random_() % limit; }

    static void replace_newest(Placer& placer, NodeNumber seed) {
        if (const NodeNumber newest = placer.find(newest_id); newest != no_index) placer.remove(newest);
        std::mt19937_64 random(seed);
        Node node = make_node(random);
        node.id = newest_id;
        placer.add(std::move(node));
    }

    const Kind& arrive(PlaceOptions options = {}) {
        const Kind& kind = kinds_[below(kinds_.size())];
        const Decision decision = generator_.place(*kind.generator_shape, options);
        script_.push_back({Action::place, &kind, decision});
        if (decision.placed()) {
            used_ += kind.cpus;
            running_.push_back({Action::release, &kind, decision});
        }
        return kind;
    }

    void generate_step() {
        arrive();
        while (used_ > allowed_) {
            std::swap(running_[below(running_.size())], running_.back());
            const Step& step = script_.emplace_back(running_.back());
            running_.pop_back();
            generator_.release(*step.kind->generator_shape, step.decision);
            used_ -= step.kind->cpus;
        }
        if (scenario_.join_every > 0 && ++steps_ % scenario_.join_every == 0) {
            replace_newest(generator_, steps_);
            script_.push_back({.action = Action::join, .decision = {.node = steps_}});
        }
    }

    Placer generator_;
    Placer placer_;
    Scenario scenario_;
    std::mt19937_64 random_{1};  // NOLINT(cert-msc32-c,cert-msc51-cpp): every policy must meet the same load
    std::vector<Kind> kinds_;
    std::vector<Step> running_;
    std::vector<Step> script_;
    Amount allowed_ = 0;
    Amount used_ = 0;
    std::uint32_t steps_ = 0;
};

void compare(int nodes, const Scenario& scenario) {
    const PluginSpec hybrid = test::default_plugin("policy", "hybrid");
    std::array clusters{Cluster(hybrid, nodes, scenario), Cluster(test::ScanAndSort::like(hybrid), nodes, scenario),
                        Cluster(test::ScanAndSort::like(hybrid, true), nodes, scenario)};
    const int few = 1'000'000 / nodes;
    const int many = scenario.join_every > 0 ? 100 * scenario.join_every : 20'000;
    std::array<std::array<double, 7>, 3> times{};
    for (std::size_t round = 0; round < times[0].size(); ++round) {
        for (std::size_t each = 0; each < clusters.size(); ++each) {
            times.at(each).at(round) = clusters.at(each).time(each == 0 ? many : few);
        }
    }
    for (auto& rounds : times) std::ranges::sort(rounds);
    const auto median = [&](std::size_t each) { return times.at(each)[times[0].size() / 2]; };
    fmt::print("{:<28} {:>6} {:>10.0f} {:>17.0f} {:>6.1f} {:>13.0f} {:>6.1f}\n", scenario.name, nodes, median(0),
               median(1), median(1) / median(0), median(2), median(2) / median(0));
}

}  // namespace
}  // namespace trimtab::planner

int main() {
    using trimtab::planner::compare;
    fmt::print("{:<28} {:>6} {:>10} {:>17} {:>6} {:>13} {:>6}\n", "CLUSTER", "NODES", "HYBRID NS", "SCAN-AND-SORT NS",
               "RATIO", "PRESORTED NS", "RATIO");
    for (const int nodes : {1000, 10'000}) {
        compare(nodes, {"empty", 0.001});
        compare(nodes, {"half full", 0.5});
        compare(nodes, {"90% full", 0.9});
    }
    compare(1000, {"half full, 500 shapes", 0.5, 500});
    compare(1000, {"half full, 5,000 shapes", 0.5, 5000});
    compare(1000, {"half full, a join every 200", 0.5, 20, 200});
    compare(1000, {"half full, a join every 10", 0.5, 20, 10});
}
