#include <fmt/format.h>

#include <deque>
#include <future>
#include <random>

#include "planner/placement/policy_caller.hpp"
#include "tools/conformance/criteria.hpp"

namespace trimtab::tools {
namespace {

constexpr Amount gibibyte = one << 30;

std::vector<Node> some_nodes(std::size_t count, std::mt19937& random) {
    const std::vector<Resources> sizes{{{"CPU", 4 * one}, {"memory", 16 * gibibyte}},
                                       {{"CPU", 64 * one}, {"memory", 2048 * gibibyte}, {"licence", 2 * one}},
                                       {{"CPU", 16 * one}, {"memory", 64 * gibibyte}, {"GPU", 4 * one}},
                                       {{"GPU", one}},
                                       {}};
    std::vector<Node> nodes;
    while (nodes.size() < count) {
        const Resources& size = sizes[(nodes.size() + 2) % sizes.size()];
        nodes.push_back({.id = fmt::format("node-{}", nodes.size()), .total = size, .available = size});
        if (random() % 2 == 0) nodes.back().labels = {{"zone", "a"}};
    }
    return nodes;
}

/// Requests come and go on clusters of several sizes. The caller checks every pick.
class PolicyCheck {
public:
    enum class Calls { single, counted };

    PolicyCheck(const Subject& subject, Calls calls) : policy_(subject.spec, {.seed = 7}), calls_(calls) {}

    /// Gives every pick.
    std::vector<std::int64_t> run(std::launch thread = std::launch::deferred) {
        for (const std::size_t size : {7, 1, 70, 7}) {
            const std::vector<Node> nodes = some_nodes(size, random_);
            std::vector<const Node*> rows(size);
            std::ranges::transform(nodes, rows.begin(), [](const Node& node) { return &node; });
            NodeTable table(rows);
            for (int round = 0; round < 150; ++round) std::async(thread, [&] { step(table); }).get();
            held_.clear();
        }
        return picks_;
    }

    /// How often it placed nothing although a node had room.
    int refusals() const { return refusals_; }

private:
    struct Held {
        trimtab_pick pick;
        std::vector<Need> needs;
        std::vector<std::uint32_t> devices;
    };

    void step(NodeTable& table) {
        static const std::vector<Resources> requests{{{"CPU", one}},
                                                     {{"CPU", 3 * one}, {"memory", 12 * gibibyte}},
                                                     {{"GPU", one * 3 / 10}},
                                                     {{"CPU", one}, {"GPU", 2 * one}},
                                                     {{"CPU", 1}},
                                                     {{"licence", one}},
                                                     {}};
        const std::uint32_t shape = draw(2 * requests.size());
        const std::vector<Need> needs = table.needs(requests[shape / 2]);
        std::vector<std::uint8_t> eligible(table.size());
        for (std::uint32_t row = 0; row < table.size(); ++row) {
            eligible[row] = table.could_hold(row, needs) && (shape % 2 == 0 || !table.node(row).labels.empty());
        }
        if (std::ranges::count(eligible, 1) == 0) return;

        PolicyQuestion question{needs, eligible};
        if (generation_ != table.columns().generation()) shapes_.clear();
        generation_ = table.columns().generation();
        if (draw(8) != 0) question.shape = shapes_.emplace(shape, shapes_.size()).first->second;
        if (draw(3) == 0) question.preferred = draw(table.size());
        if (calls_ == Calls::counted) {
            question.count = draw(5) == 0 ? max_count : 1 + draw(20);
            if (draw(3) == 0) question.max_per_node = 1 + draw(2);
        }
        // Bits that it does not know are to be ignored.
        question.flags = draw(4) | (draw(2) << 31);
        ask(table, question);
        for (; !held_.empty() && draw(3) == 0; held_.pop_front()) {
            const auto& [pick, taken, devices] = held_.front();
            table.give_back(pick.node, taken, pick.count, devices);
        }
    }

    void ask(NodeTable& table, const PolicyQuestion& question) {
        const auto picks = policy_.ask(table, question);
        bool room = false;
        for (std::uint32_t row = 0; row < table.size(); ++row) {
            room |= question.eligible[row] != 0 && table.columns().has_room(row, question.needs);
        }
        if (room && picks.empty()) ++refusals_;
        for (const trimtab_pick& pick : picks) {
            Held& held = held_.emplace_back(Held{pick, {question.needs.begin(), question.needs.end()}});
            table.take(pick.node, held.needs, pick.count, pick.gpu, &held.devices);
            picks_.insert(picks_.end(), {pick.node, pick.gpu, pick.count});
        }
    }

    std::uint32_t draw(std::size_t below) { return static_cast<std::uint32_t>(random_() % below); }

    PolicyCaller policy_;
    Calls calls_;
    std::mt19937 random_;
    std::uint64_t generation_ = 0;
    std::map<std::uint32_t, std::uint32_t> shapes_;  ///< numbered as they first appear in a generation
    std::deque<Held> held_;
    std::vector<std::int64_t> picks_;
    int refusals_ = 0;
};

void uses_room(const Subject& subject) {
    for (const PolicyCheck::Calls calls : {PolicyCheck::Calls::single, PolicyCheck::Calls::counted}) {
        PolicyCheck check(subject, calls);
        check.run();
        require(check.refusals() == 0, fmt::format("{} calls placed nothing, though there was room", check.refusals()));
    }
}

void repeats_itself(const Subject& subject) {
    const std::vector<std::int64_t> first = PolicyCheck(subject, PolicyCheck::Calls::counted).run();
    require(PolicyCheck(subject, PolicyCheck::Calls::counted).run(std::launch::async) == first,
            "a second instance, called from other threads, picked differently");
}

}  // namespace

std::vector<Criterion> policy_criteria() {
    return {{"a single request goes to an eligible node with room",
             [](const Subject& subject) { PolicyCheck(subject, PolicyCheck::Calls::single).run(); }},
            {"counted requests keep to their count, their limit per node and the room",
             [](const Subject& subject) { PolicyCheck(subject, PolicyCheck::Calls::counted).run(); }},
            {"it places something whenever a node has room", uses_room},
            {"equal calls and an equal seed give equal picks", repeats_itself}};
}

}  // namespace trimtab::tools
