// The host acts on no plan that breaks a rule, whatever the planner has made of the rules.
#include "tests/unit/loop/world.hpp"

namespace trimtab::test {
namespace {

struct BadPlan {
    std::string fault;
    host::Plan plan;
};

class Checks : public World, public testing::WithParamInterface<BadPlan> {};

host::Plan launching(std::uint32_t type, std::int64_t count, std::optional<double> price = 1) {
    return {.launch = {{.type = type, .count = count, .price = price}}};
}

host::Plan removing(std::uint32_t node, host::Termination::Reason reason = host::Termination::Reason::max_workers) {
    return {.terminate = {{node, reason}}};
}

TEST_P(Checks, ABadPlanIsRefusedWithAnAlarm) {
    rules.node_types = {type_with("pod", cpus(4)), type_with("few", cpus(1)), type_with("gpu", {{"GPU", one}}),
                        type_with("many", cpus(1))};
    rules.node_types[0].hosts = rules.node_types[0].min_workers = 2;
    rules.node_types[1].max_workers = 2;
    rules.max_workers = 10;
    rules.limits = {.resources = {{"GPU", 2 * one}}, .cost_per_hour = 20};
    run_until(running, 2);
    want(cpus(4), 2);
    run(5);

    plan = [](const host::Rules&, const host::Snapshot&) { return GetParam().plan; };
    run(30);
    EXPECT_THAT(alarm(), HasSubstr(GetParam().fault));
    EXPECT_EQ(cloud.created, 2);
    EXPECT_THAT(cluster.drains, IsEmpty());
}

TEST_F(World, APlanThatRemovesPartOfASliceIsRefused) {
    rules.node_types[0].hosts = 2;
    grow_to(2);
    plan = [](const host::Rules&, const host::Snapshot&) { return removing(1); };
    rules.max_workers = 1;
    loop->set_rules(rules);
    run(5);
    EXPECT_THAT(alarm(), HasSubstr("part of the slice"));
    EXPECT_THAT(cluster.drains, IsEmpty());
}

TEST_F(World, AnIdleNodeGivesWayOnlyToALimitAndNeverBelowMinWorkers) {
    grow_to(1);
    finish_tasks();
    run(10);
    host::Plan giving_way = removing(1, host::Termination::Reason::gives_way);
    plan = [&](const host::Rules&, const host::Snapshot&) { return giving_way; };
    run(15);
    EXPECT_THAT(alarm(), HasSubstr("no limit holds work back"));

    giving_way.launch = launching(0, 1).launch;
    rules.max_workers = rules.node_types[0].min_workers = 1;
    loop->set_rules(rules);
    run(15);
    EXPECT_THAT(alarm(), HasSubstr("min_workers needs"));
    EXPECT_THAT(cluster.drains, IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Each, Checks,
                         testing::Values(BadPlan{"does not exist", launching(4, 1)},
                                         BadPlan{"does not exist", removing(3)},
                                         BadPlan{"part of a slice of pod", launching(0, 3)},
                                         BadPlan{"the max_workers of few", launching(1, 3)},
                                         BadPlan{"limits.resources.GPU", launching(2, 3)},
                                         BadPlan{"the cluster's max_workers", launching(3, 9)},
                                         BadPlan{"exceeds limits.cost_per_hour", launching(3, 2, 9.5)},
                                         BadPlan{"unpriced", launching(3, 1, std::nullopt)},
                                         BadPlan{"is the head", removing(0)},
                                         BadPlan{"within max_workers", removing(1)},
                                         BadPlan{"is busy", removing(1, host::Termination::Reason::gives_way)},
                                         BadPlan{"is busy", removing(1, host::Termination::Reason::idle)}));

}  // namespace
}  // namespace trimtab::test
