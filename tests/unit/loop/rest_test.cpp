// How much the loop does while little changes, and that nothing comes late for it.
#include "tests/unit/loop/world.hpp"

namespace trimtab::test {
namespace {

class Rest : public World {
protected:
    void settle_at(std::int64_t size) {
        grow_to(size);
        run(12);
        before = loop->status().counters;
    }

    std::int64_t ticks() const { return loop->status().counters.ticks - before.ticks; }
    std::int64_t plans() const { return loop->status().counters.plans - before.plans; }

    host::Counters before;
};

TEST_F(Rest, OnlyReviewsTakeATickWhileListsAndHeartbeatsGoOn) {
    settle_at(3);
    const std::size_t lists = cloud.calls(Kind::list).size();
    cluster.reports.clear();
    run(100);
    EXPECT_EQ(ticks(), 10);
    EXPECT_EQ(plans(), 10);
    EXPECT_EQ(cloud.calls(Kind::list).size() - lists, 20U);
    EXPECT_THAT(cluster.reports, SizeIs(100));
}

TEST_F(Rest, AnIdleTimeoutEndsOnTime) {
    rules.idle_timeout = 33;
    settle_at(1);
    finish_tasks();
    const Seconds idle_since = now;
    run_until([&] { return !cluster.drains.empty(); });
    // It has to stay unneeded for a report period and a quarter.
    EXPECT_NEAR(now - idle_since, 33 + 1.25, 2 * step);
    EXPECT_LT(ticks(), 15);
}

TEST_F(Rest, ANoticeInAListIsActedOnAtOnce) {
    settle_at(2);
    cloud.vms.begin()->second.state = Machine::State::interrupted;
    const std::size_t lists = cloud.calls(Kind::list).size();
    run_until([&] { return cloud.calls(Kind::list).size() > lists; }, settings.list_interval);
    tick();
    EXPECT_THAT(cluster.drains, SizeIs(1));
}

TEST_F(Rest, AListThatIsNeverAnsweredTimesOut) {
    settle_at(1);
    cloud.on[Kind::list] = cloud.hold();
    run(settings.list_interval + settings.call_timeout + step);
    EXPECT_THAT(alarm(), HasSubstr("no answer in time"));
}

TEST_F(Rest, AnIdleNodeThatLeavesWithoutBeingSeenDeadIsNotWaitedForLong) {
    settle_at(1);
    cluster.distort = [](Observation& shown) {
        std::erase_if(shown.members, [](const Member& member) { return member.state == Member::State::dead; });
    };
    finish_tasks();
    run_until([&] { return !cluster.drains.empty(); });
    run_until([&] { return !terminations().empty(); }, settings.drain_timeout + 2);
}

TEST_F(Rest, ALostClusterRaisesTheAlarmAtTheNextCheck) {
    settle_at(1);
    cluster.reachable = false;
    cluster.reports.clear();
    tick();
    EXPECT_THAT(alarm(), HasSubstr("unreachable"));
    EXPECT_THAT(cluster.reports, IsEmpty());
}

TEST_F(Rest, ALargeClusterIsPlannedAtOnceForDemandButNotForEachNodeThatTurnsIdle) {
    rules.node_types.push_back(type_with("gpu", {{"GPU", one}}));
    settle_at(2000);
    step = 0.1;
    EXPECT_NEAR(loop->next_check() - now, settings.tick_interval + 0.06, 0.001);
    for (std::size_t turn = 1; turn <= 100; ++turn) {
        Member& node = cluster.state.members[turn];
        node.available = node.total;
        tick();
    }
    EXPECT_THAT(ticks(), testing::AllOf(testing::Ge(15), testing::Le(30)));
    EXPECT_THAT(plans(), testing::AllOf(testing::Ge(4), testing::Le(6)));

    want({{"GPU", one}}, 1);
    tick();
    EXPECT_EQ(launches().back().node_type.name, "gpu");
}

}  // namespace
}  // namespace trimtab::test
