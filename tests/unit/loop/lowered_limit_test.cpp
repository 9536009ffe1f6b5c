// What a lowered max_workers and force_after_s do to running work.
#include "tests/unit/loop/world.hpp"

namespace trimtab::test {
namespace {

class LoweredLimit : public World {
public:
    void start_gang_of_two() {
        cluster.state.gangs.push_back({"gang", Strategy::strict_spread, {{{cpus(4)}, 2}}});
        run_until([&] { return cluster.state.gangs.empty(); });
    }

    void limit_to(std::int64_t workers) {
        rules.max_workers = workers;
        loop->set_rules(rules);
    }

    void force_after(Seconds time) {
        settings.force_after = time;
        loop->set_settings(settings);
    }
};

TEST_F(LoweredLimit, SparesABundleUntilItsNodeIsIdle) {
    rules.idle_timeout = 1e6;
    start_gang_of_two();
    limit_to(1);
    run(600);
    EXPECT_THAT(cluster.drains, IsEmpty());
    EXPECT_EQ(logged("Keeping 1 node(s) of type small (over max_workers"), 1);
    finish_tasks();
    run(5);
    EXPECT_THAT(cluster.drains, ElementsAre(Field(&Drain::reason, Drain::Reason::if_idle)));
    EXPECT_THAT(cloud.vms, SizeIs(1));
}

TEST_F(LoweredLimit, RaisingItAgainCallsTheRemovalOff) {
    settings.force_after = 100;
    start_gang_of_two();
    for (int round = 0; round < 2; ++round) {
        limit_to(1);
        run(90);
        limit_to(2);
        run(90);
    }
    EXPECT_THAT(cluster.drains, IsEmpty());
    EXPECT_EQ(count(running), 2);
}

TEST_F(LoweredLimit, ABundleGoesOnceForceAfterHasPassed) {
    settings.force_after = 100;
    start_gang_of_two();
    limit_to(1);
    run(99);
    EXPECT_THAT(cluster.drains, IsEmpty());
    run(3);
    EXPECT_THAT(cluster.drains, ElementsAre(Field(&Drain::deadline, testing::AllOf(testing::Gt(0), testing::Le(now)))));
    EXPECT_THAT(cloud.vms, SizeIs(1));
}

TEST_F(LoweredLimit, TakesTasksBeforeActorsAndActorsBeforeBundles) {
    grow_to(3);
    Member& bundle = *cluster.node_on("cloud-1000");
    Member& actor = *cluster.node_on("cloud-1001");
    bundle.holds_bundle = actor.holds_actor = true;
    bundle.available = cpus(3);
    actor.available = cpus(2);
    for (const std::int64_t workers : {2, 1, 0}) {
        limit_to(workers);
        run(1);
    }
    EXPECT_THAT(cluster.drains, ElementsAre(Field(&Drain::node_id, "node-3"), Field(&Drain::node_id, "node-2")));
}

TEST_F(LoweredLimit, ASliceThatLosesAHostKeepsServingItsOtherBundles) {
    rules.node_types[0].hosts = 2;
    start_gang_of_two();
    first_node().state = Member::State::dead;
    run(600);
    EXPECT_THAT(cluster.drains, IsEmpty());
    EXPECT_EQ(logged("still draining after"), 1);
    finish_tasks();
    run_until([&] { return cloud.vms.empty(); }, 5);
}

TEST_F(LoweredLimit, ForceAfterThatIsSetDuringADrainSendsItsDeadlineFirst) {
    grow_to(1);
    limit_to(0);
    run(60);
    ASSERT_THAT(cluster.drains, ElementsAre(Field(&Drain::deadline, 0)));
    force_after(10);
    tick();
    ASSERT_THAT(cluster.drains, SizeIs(2));
    EXPECT_THAT(cluster.drains.back().deadline, testing::AllOf(testing::Gt(0), testing::Le(now)));
    EXPECT_THAT(terminations(), IsEmpty());
    tick();
    EXPECT_THAT(cloud.vms, IsEmpty());
}

TEST_F(LoweredLimit, AClusterThatIgnoresTheDeadlineDelaysForceAfterOnlyBriefly) {
    settings.force_after = 10;
    cluster.answers_drains = false;
    grow_to(1);
    limit_to(0);
    run(10 + settings.drain_timeout + 2);
    EXPECT_THAT(cloud.vms, IsEmpty());
}

}  // namespace
}  // namespace trimtab::test
