#include "tests/unit/ray/busy_cluster.hpp"

namespace trimtab::ray {
namespace {

class Cordoning : public BusyCluster {
protected:
    void cordon(char digit, Drain::Reason reason = Drain::Reason::cordon) {
        run(2);
        connector().drain({node_id(digit), reason});
        dynamic_cast<RayCluster&>(connector()).await_raylets(timeout);
        run(1);
    }

    double cpus_in_ray(char digit) { return amounts_of(node(digit).total())["CPU"]; }

    void end_task(char digit) {
        Amounts available = amounts_of(node(digit).available());
        available["CPU"] += 1;
        fill(*node(digit).mutable_available(), available);
    }
};

TEST_F(Cordoning, TheNodeShrinksAsItsWorkEndsButIsReportedWhole) {
    run(1);
    const Member before = member('1');
    cordon('1');
    EXPECT_EQ(cpus_in_ray('1'), 1);
    EXPECT_TRUE(member('1').cordoned);
    EXPECT_EQ(member('1').total, before.total);
    EXPECT_EQ(member('1').available, before.available);
    end_task('1');
    run(1);
    EXPECT_EQ(cpus_in_ray('1'), 0);
    EXPECT_EQ(member('1').available, before.total);

    cordon('1', Drain::Reason::uncordon);
    EXPECT_EQ(amounts_of(node('1').total()), amounts_of(node('2').total()));
    EXPECT_FALSE(member('1').cordoned);
    EXPECT_THAT(replies, testing::IsEmpty());
    EXPECT_THAT(gcs.drains, testing::IsEmpty());
}

TEST_F(Cordoning, IdleTimeRunsOnThroughAResize) {
    cordon('1');
    end_task('1');
    node('1').set_phase(wire::Node::IDLE);
    node('1').set_idle_ms(5000);
    run(3);
    EXPECT_EQ(node('1').idle_ms(), 1);
    EXPECT_DOUBLE_EQ(member('1').idle, 7);
}

TEST_F(Cordoning, AStopLiftsIt) {
    cordon('1');
    made.reset();
    EXPECT_EQ(cpus_in_ray('1'), 4);
}

TEST_F(Cordoning, OneThatACrashLeftIsLiftedButNotByAShadowRun) {
    cordon('1');
    const wire::Node cordoned = node('1');
    made.reset();
    node('1') = cordoned;
    look();
    EXPECT_TRUE(member('1').cordoned);
    made.reset();
    EXPECT_EQ(cpus_in_ray('1'), 1);
    run(1);
    EXPECT_EQ(cpus_in_ray('1'), 4);
}

TEST_F(Cordoning, OnlyARayletThatAnswersTheCallCanBe) {
    add_worker('3');
    raylets['2'].unimplemented = {"ResizeLocalResourceInstances"};
    raylets['3'].stop();
    run(2);
    EXPECT_TRUE(member('1').can_cordon);
    for (const char digit : {'0', '2', '3'}) EXPECT_FALSE(member(digit).can_cordon);
}

TEST_F(Cordoning, ANodeAsLargeHasToStayOpenForPlacementGroups) {
    cordon('1');
    EXPECT_FALSE(member('2').can_cordon);
    cordon('2');
    EXPECT_EQ(cpus_in_ray('2'), 4);
    node('2').set_phase(wire::Node::DEAD);
    run(1);
    EXPECT_EQ(cpus_in_ray('1'), 4);
}

}  // namespace
}  // namespace trimtab::ray
