// Seeded random problems. PLANNER_SEEDS sets how many.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "planner/follow_up.hpp"
#include "planner/formats/plan_output.hpp"
#include "planner/formats/snapshot_json.hpp"
#include "tests/support/support.hpp"
#include "tests/unit/planning/audit.hpp"
#include "tests/unit/planning/decision.hpp"

namespace trimtab::test {
namespace {

using namespace planner;

class RandomProblem {
public:
    explicit RandomProblem(int seed) : random_(seed) {
        const bool priced = !chance(5);
        for (int type = between(1, 6); type > 0; --type) add_type(priced);
        if (chance(4)) rules.max_workers = between(0, 30);
        if (chance(6)) rules.limits.resources[chance(2) ? "CPU" : "GPU"] = Sum{between(0, 200)} * one;
        if (priced && chance(6)) rules.limits.cost_per_hour = between(0, 60);
        if (chance(6)) snapshot.headroom = rules.headroom = {demand(4)};
        for (int unit = chance(3) ? 0 : between(0, 12); unit > 0; --unit) add_unit();
        for (int row = between(0, 7); row > 0; --row) snapshot.demand.push_back({demand(40), chance(10) ? 60.0 : 0.0});
        for (int gang = chance(2) ? between(1, 4) : 0; gang > 0; --gang) add_gang();
        for (int row = chance(4) ? between(1, 2) : 0; row > 0; --row) snapshot.minimum.push_back(demand(20));
        for (const NodeType& type : rules.node_types) {
            if (chance(8))
                snapshot.failures.push_back({FailureKind::capacity, "", "", type.name, 1.0 * between(0, 99)});
        }
    }

    Rules rules;
    Snapshot snapshot;

private:
    int between(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }
    bool chance(int one_in) { return between(1, one_in) == 1; }
    std::string zone() { return fmt::format("z{}", between(0, 2)); }

    void add_type(bool priced) {
        NodeType type{.name = fmt::format("t{}", rules.node_types.size()), .labels = {{"zone", zone()}}};
        const int cpus = 2 << between(0, 4);
        type.resources = {{"CPU", cpus * one}, {"memory", one * cpus * (2 << between(0, 2))}};
        if (chance(3)) type.resources["GPU"] = (1 << between(0, 2)) * one;
        if (priced) type.price = cpus * between(30, 60) / 1000.0 + to_units(amount_of(type.resources, "GPU"));
        if (chance(8)) type.hosts = between(2, 4);
        if (type.hosts > 1 && chance(2)) type.leader_resources["lead"] = one;
        if (chance(3)) type.max_workers = between(0, 4) * type.hosts;
        if (chance(8)) type.min_workers = std::min(type.max_workers, between(1, 2) * type.hosts);
        if (chance(5)) type.priority = between(-1, 1);
        rules.node_types.push_back(type);
    }

    void add_unit() {
        const NodeType& type = rules.node_types[between(0, static_cast<int>(rules.node_types.size()) - 1)];
        const auto state = chance(2) ? Node::State::running : static_cast<Node::State>(between(0, 3));
        const std::string group = type.hosts > 1 ? fmt::format("g{}", snapshot.nodes.size()) : "";
        for (int host = 0; host < type.hosts; ++host) {
            const Resources total = declared_total(type, host == 0);
            Node node{fmt::format("n{}", snapshot.nodes.size()), type.name, group, state};
            node.total = node.available = total;
            node.labels = type.labels;
            node.idle_timeout = rules.idle_timeout_of(&type);
            if (node.joined() && chance(2)) {
                for (auto& [name, amount] : node.available) amount = amount * between(0, 4) / 4;
            } else if (node.joined()) {
                node.idle = between(1, 900);
            }
            snapshot.nodes.push_back(node);
        }
    }

    Demand demand(int most) {
        Demand row{{{{"CPU", between(1, chance(4) ? 40 : 8) * one / 2}}}, between(1, most)};
        if (chance(2)) row.request.resources["memory"] = between(1, 24) * one;
        if (chance(4)) row.request.resources["GPU"] = chance(2) ? between(1, 9) * one / 10 : between(1, 2) * one;
        if (chance(20)) row.request.resources["lead"] = one;
        if (chance(20)) row.request.resources["node:__internal_implicit_resource_x"] = one / 2;
        while (chance(4)) row.request.selectors.push_back({{"zone", {zone()}, chance(3)}});
        return row;
    }

    void add_gang() {
        WaitingGang gang{{fmt::format("gang{}", snapshot.gangs.size()), static_cast<Strategy>(between(0, 3))}};
        for (int row = between(1, 3); row > 0; --row) gang.bundles.push_back(demand(4));
        snapshot.gangs.push_back(gang);
    }

    std::mt19937 random_;
};

std::vector<PluginSpec> scorers_for(bool balanced) {
    std::vector<PluginSpec> scorers = default_scorers();
    if (balanced)
        scorers.insert(scorers.begin(), default_plugin("scorer", "balance", Value::table({{"label", "zone"}})));
    return scorers;
}

class RandomPlans : public ::testing::TestWithParam<bool> {
protected:
    template <class Check>
    void for_each_problem(Check check) {
        const char* seeds = std::getenv("PLANNER_SEEDS");
        for (int seed = 0; seed < (seeds != nullptr ? std::stoi(seeds) : 1500) && !HasFailure(); ++seed) {
            RandomProblem problem(seed);
            SCOPED_TRACE(fmt::format("seed {}", seed));
            check(problem.rules, problem.snapshot, planner.plan(problem.rules, problem.snapshot));
        }
    }

    PackingPlanner planner{default_plugin("policy", "hybrid"), scorers_for(GetParam())};
};

INSTANTIATE_TEST_SUITE_P(, RandomPlans, ::testing::Bool(),
                         [](const auto& run) { return run.param ? "Balanced" : "Default"; });

TEST_P(RandomPlans, FitKeepEveryLimitAndAccountForAllWork) {
    for_each_problem([](const Rules& rules, const Snapshot& snapshot, const Plan& plan) {
        EXPECT_EQ(audit(rules, snapshot, plan), std::vector<std::string>{});
    });
}

TEST_P(RandomPlans, AreEqualForEqualInputExplainedOrNot) {
    for_each_problem([&](const Rules& rules, const Snapshot& snapshot, const Plan& plan) {
        Plan again = planner.plan(rules, snapshot, Planner::Explain::yes);
        for (const auto& entry : again.explanation.kept) EXPECT_NE(entry.text, "");
        again.explanation = {};
        EXPECT_TRUE(again == plan);
    });
}

TEST_P(RandomPlans, ChangeNothingOnceCarriedOut) {
    for_each_problem([&](const Rules& rules, const Snapshot& snapshot, const Plan& plan) {
        const Snapshot after = carried_out(rules, snapshot, plan);
        const Plan again = planner.plan(rules, after);
        EXPECT_EQ(audit(rules, after, again), std::vector<std::string>{});
        EXPECT_TRUE(again.launch.empty() && again.terminate.empty())
            << plan_table(plan, rules, snapshot) << "was followed by\n"
            << plan_table(again, rules, after);
    });
}

TEST_P(RandomPlans, LeaveNothingUnmetThatSomeTypeCouldHoldWhenNothingIsLimited) {
    for_each_problem([&](Rules& rules, Snapshot& snapshot, const Plan&) {
        rules = {.node_types = rules.node_types};
        for (NodeType& type : rules.node_types) type.max_workers = unlimited;
        snapshot.failures.clear();
        const Plan plan = planner.plan(rules, snapshot);
        for (const Unmet& unmet : plan.unmet) EXPECT_TRUE(unmet.infeasible) << unmet.reason;
    });
}

TEST_P(RandomPlans, BuyNothingMoreAfterARestartHasLostTheAssignments) {
    for_each_problem([&](Rules& rules, Snapshot& snapshot, const Plan&) {
        std::erase_if(snapshot.nodes, [](const Node& node) { return node.state != Node::State::running; });
        const Plan plan = planner.plan(rules, snapshot);
        if (!plan.unmet.empty() || !plan.terminate.empty()) return;
        Snapshot after = carried_out(rules, snapshot, plan);
        for (Node& node : after.nodes) node.assignment.clear();
        const Plan again = planner.plan(rules, after);
        EXPECT_TRUE(again.launch.empty()) << plan_table(plan, rules, snapshot) << plan_table(again, rules, after);
    });
}

}  // namespace
}  // namespace trimtab::test
