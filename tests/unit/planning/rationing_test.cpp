// What is bought when the limits have too little room for all the work. PLANNER_SEEDS sets how many random problems.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <random>

#include "planner/follow_up.hpp"
#include "planner/formats/plan_output.hpp"
#include "tests/support/support.hpp"
#include "tests/unit/planning/audit.hpp"
#include "tests/unit/planning/decision.hpp"
#include "tests/unit/planning/exact_solver.hpp"

namespace trimtab::test {
namespace {

using namespace planner;

std::string small_and_large(int max_workers, bool priced) {
    return fmt::format(R"(
        max_workers = {}
        node_types.small = {{ resources = {{ CPU = 4 }}{} }}
        node_types.large = {{ resources = {{ CPU = 64 }}{} }})",
                       max_workers, priced ? ", price = 0.2" : "", priced ? ", price = 3.4" : "");
}

/// With `shapes` above 1 they differ a little, which is too much for the exact search.
std::string gangs_of_four(int count, std::string_view strategy, int shapes = 1) {
    std::string gangs;
    for (int gang = 0; gang < count; ++gang) {
        gangs += fmt::format(R"({}{{"strategy": "{}", "bundles": [{{"resources": {{"CPU": {}}}, "count": 4}}]}})",
                             gang == 0 ? "" : ",", strategy, 1 - gang % shapes / 10000.0);
    }
    return fmt::format(R"("gangs": [{}])", gangs);
}

TEST(UnderALimit, OneGangTooManyLeavesOnlyThatOneUnmet) {
    for (const bool priced : {true, false}) {
        for (const char* strategy : {"PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD"}) {
            for (const int shapes : {1, 40}) {
                SCOPED_TRACE(fmt::format("{} {} {}", priced, strategy, shapes));
                const std::string types = small_and_large(10, priced);
                EXPECT_EQ(Decision(types, gangs_of_four(160, strategy, shapes)).summary(), "+10 large");
                EXPECT_EQ(Decision(types, gangs_of_four(161, strategy, shapes)).summary(), "+10 large, 1 unmet");
            }
        }
    }
}

TEST(UnderALimit, UnpricedTypesServeAllThatTheyCan) {
    const std::string types = small_and_large(2, false);
    EXPECT_EQ(Decision(types, R"("demand": [{"resources": {"CPU": 1}, "count": 12}])").summary(), "+1 large");
    EXPECT_EQ(Decision(types, R"("minimum": [{"resources": {"CPU": 1}, "count": 12}])").summary(), "+1 large");
    EXPECT_EQ(Decision(types, R"("demand": [{"resources": {"CPU": 1}, "count": 8}])").summary(), "+2 small");
    EXPECT_EQ(Decision(types, R"("demand": [{"resources": {"CPU": 1}, "count": 5000000}])").summary(),
              "+2 large, 4999872 unmet");
}

TEST(UnderALimit, AHigherPriorityIsNotTradedForRoomButGivesWayToAGang) {
    const std::string types = R"(
        max_workers = 2
        node_types.spot = { resources = { CPU = 4 }, price = 0.1, priority = 1 }
        node_types.large = { resources = { CPU = 64 }, price = 3.4 })";
    EXPECT_EQ(Decision(types, R"("demand": [{"resources": {"CPU": 1}, "count": 12}])").summary(), "+2 spot, 4 unmet");
    EXPECT_EQ(Decision(types, R"("gangs": [{"bundles": [{"resources": {"CPU": 1}, "count": 12}]}])").summary(),
              "+1 large");
}

TEST(UnderALimit, NothingIsBoughtForAGangThatOnlyJustExceedsIt) {
    EXPECT_EQ(Decision("limits.cost_per_hour = 1.0\nnode_types.a = { resources = { CPU = 1 }, price = 0.3333334 }",
                       R"("gangs": [{"bundles": [{"resources": {"CPU": 1}, "count": 3}]}])")
                  .summary(),
              "1 unmet");
}

TEST(UnderALimit, ACpuGangDoesNotPushGpuWorkOntoANewGpuNode) {
    EXPECT_EQ(Decision(R"(node_types.cpu = { resources = { CPU = 8 }, price = 0.2, max_workers = 3 }
                          node_types.gpu = { resources = { CPU = 8, GPU = 1 }, price = 30.0 })",
                       R"("nodes": [{"id": "n", "type": "gpu"}], "demand": [{"resources": {"CPU": 8, "GPU": 1}}], )" +
                           gangs_of_four(8, "PACK"))
                  .summary(),
              "+3 cpu, 2 unmet");
}

TEST(StrictPack, IsInfeasibleOnlyWhereThatIsProven) {
    const auto decide = [](int gpus, const std::vector<double>& shares) {
        std::string bundles;
        for (const double share : shares)
            bundles += fmt::format(R"({}{{"resources": {{"GPU": {}}}}})", bundles.empty() ? "" : ",", share);
        return Decision(fmt::format("node_types.gpu = {{ resources = {{ GPU = {} }} }}", gpus),
                        fmt::format(R"("gangs": [{{"strategy": "STRICT_PACK", "bundles": [{}]}}])", bundles));
    };
    // Largest first takes three devices.
    const std::vector tight{0.5, 0.4, 0.3, 0.3, 0.3, 0.2};
    EXPECT_EQ(decide(2, tight).summary(), "+1 gpu");
    EXPECT_TRUE(decide(2, {0.6, 0.6, 0.6}).plan.unmet.at(0).infeasible);

    // Too many to search, and they would fit.
    std::vector<double> many;
    for (int copy = 0; copy < 16; ++copy) many.insert(many.end(), tight.begin(), tight.end());
    for (const Unmet& unmet : decide(32, many).plan.unmet) EXPECT_FALSE(unmet.infeasible);
}

/// Some limit allows at most `most_hosts`.
class LimitedProblem {
public:
    LimitedProblem(int seed, int most_hosts, int most_requests) : random_(seed) {
        const bool priced = between(0, 2) > 0;
        for (int type = between(1, 3); type > 0; --type) {
            const int cpus = between(1, 4) * 4;
            NodeType& added = rules.node_types.emplace_back(NodeType{.name = fmt::format("t{}", type)});
            added.resources = {{"CPU", cpus * one}, {"memory", one * cpus * between(1, 4)}};
            if (priced) added.price = cpus * between(4, 8) / 64.0;
            if (between(0, 3) == 0) added.max_workers = between(1, most_hosts);
        }
        const int limit = between(0, priced ? 2 : 1);
        if (limit == 0 || between(0, 3) == 0) rules.max_workers = between(1, most_hosts);
        if (limit == 1) rules.limits.resources["CPU"] = Sum{between(4, 4 * most_hosts + 3)} * one;
        if (limit == 2) rules.limits.cost_per_hour = between(4, 4 * most_hosts) / 16.0;
        if (between(0, 2) == 0) add_node();
        for (int row = between(1, 3); row > 0; --row) snapshot.demand.push_back({demand(most_requests)});
        for (int gang = std::max(0, between(-2, 2)); gang > 0; --gang) {
            const Strategy strategy = between(0, 1) == 0 ? Strategy::pack : Strategy::strict_spread;
            snapshot.gangs.push_back({{fmt::format("g{}", gang), strategy, {demand(3)}}});
        }
    }

    Rules rules;
    Snapshot snapshot;

private:
    int between(int least, int most) { return least + static_cast<int>(random_() % (most - least + 1)); }

    void add_node() {
        const NodeType& type = rules.node_types.front();
        Node& node = snapshot.nodes.emplace_back(Node{.id = "n", .type = type.name, .total = type.resources});
        for (const auto& [name, amount] : node.total) node.available[name] = amount * between(0, 3) / 4;
    }

    Demand demand(int most) {
        Demand row{{{{"CPU", between(1, between(0, 3) == 0 ? 12 : 5) * one}}}, between(1, most)};
        if (between(0, 1) == 0) row.request.resources["memory"] = between(1, 12) * one;
        return row;
    }

    std::mt19937 random_;
};

class LimitedPlans : public ::testing::Test {
protected:
    template <class Check>
    void for_each_problem(int most_hosts, int most_requests, Check check) {
        const char* seeds = std::getenv("PLANNER_SEEDS");
        for (int seed = 0; seed < (seeds != nullptr ? std::stoi(seeds) : 500) && !HasFailure(); ++seed) {
            LimitedProblem problem(seed, most_hosts, most_requests);
            const Plan plan = planner.plan(problem.rules, problem.snapshot);
            SCOPED_TRACE(fmt::format("seed {}\n{}", seed, plan_table(plan, problem.rules, problem.snapshot)));
            EXPECT_EQ(audit(problem.rules, problem.snapshot, plan), std::vector<std::string>{});
            check(problem.rules, problem.snapshot, plan);
        }
    }

    PackingPlanner planner{default_plugin("policy", "hybrid"), default_scorers()};
};

TEST_F(LimitedPlans, ServeAsMuchAsAnExactSolverAndCostNoMore) {
    for_each_problem(4, 8, [](const Rules& rules, const Snapshot& snapshot, const Plan& plan) {
        const Outcome ours = outcome_of(plan, rules, snapshot);
        const Outcome best = best_outcome(rules, snapshot);
        EXPECT_EQ(ours.served(), best.served());
        // Where all is served, the running nodes are filled as the policy would, and not as tightly as could be.
        const bool limit_binds = !std::ranges::all_of(plan.unmet, &Unmet::infeasible);
        EXPECT_TRUE(!limit_binds || ours.cost <= best.cost + 1e-6) << best.cost;
    });
}

TEST_F(LimitedPlans, NeverServeLessForOneMoreRequest) {
    for_each_problem(20, 60, [&](const Rules& rules, const Snapshot& snapshot, const Plan& plan) {
        for (std::size_t row = 0; row < snapshot.demand.size(); ++row) {
            Snapshot more = snapshot;
            ++more.demand[row].count;
            EXPECT_GE(outcome_of(planner.plan(rules, more), rules, more).served(),
                      outcome_of(plan, rules, snapshot).served());
        }
    });
}

TEST_F(LimitedPlans, ChangeNothingOnceCarriedOutThoughNoHostRemembersItsWork) {
    for_each_problem(20, 60, [&](const Rules& rules, const Snapshot& snapshot, const Plan& plan) {
        Snapshot after = carried_out(rules, snapshot, plan);
        for (Node& node : after.nodes) node.assignment.clear();
        const Plan again = planner.plan(rules, after);
        EXPECT_TRUE(again.launch.empty() && again.terminate.empty()) << plan_table(again, rules, after);
    });
}

}  // namespace
}  // namespace trimtab::test
