// What a strategy is shown, and what comes of its advice.
#include <cmath>

#include "tests/unit/loop/advised_world.hpp"

namespace trimtab::test {
namespace {

using Advising = AdvisedWorld;
using ChangeKind = FleetChange::Kind;

void admit_nothing(const Round& round, Advice& advice) {
    std::ranges::fill(advice.admit, 0);
    for (std::size_t index = 0; index < round.waiting.size(); ++index) advice.explain_waiting(index, "not yet", 2);
}

TEST_F(Advising, ARoundShowsTheFleetTheWaitingWorkAndTheRoomLeft) {
    rules.max_workers = 10;
    rules.limits.cost_per_hour = 4.5;
    Round last;
    use({[&](const Round& round, Advice&) { last = round; }});
    grow_to(2);
    first_node().work = {{.kind = RunningWork::Kind::actor, .id = "a", .demand = {{cpus(1)}}}};
    tasks_start = false;
    want({{"GPU", one}}, 7);
    cluster.state.tasks = {5};
    run(12);

    EXPECT_NEAR(last.fleet.now, now, 1);
    EXPECT_EQ(std::tie(last.fleet.cost_per_hour, last.fleet.cost_room, last.fleet.worker_room), std::tuple(2, 2.5, 8));
    const FleetType& type = last.fleet.types.at(0);
    EXPECT_EQ(std::tie(type.hosts, type.room), std::tuple(2, 2));
    EXPECT_NEAR(type.boot_time, boot_time, 0.5);
    ASSERT_THAT(last.fleet.nodes, SizeIs(3));
    EXPECT_TRUE(last.fleet.nodes[0].head && last.fleet.nodes[0].worker == 0);
    const std::vector<RunningWork>& work = last.fleet.nodes[1].work;
    ASSERT_THAT(work, SizeIs(2));
    EXPECT_NEAR(work[0].age, 12, 1.5);
    EXPECT_EQ(work[1], (RunningWork{.demand = {{cpus(3)}}, .inferred = true})) << "the usage that no row accounts for";
    ASSERT_THAT(last.waiting, SizeIs(1));
    EXPECT_EQ(std::tie(last.waiting[0].count, last.waiting[0].tasks), std::tuple(7, 5));
    EXPECT_NEAR(last.waiting[0].age, 12, 1.5);
}

TEST_F(Advising, NeitherAnOutageNorAPauseCountsAsBootTime) {
    Seconds shown = 0;
    use({[&](const Round& round, Advice&) { shown = round.fleet.types.at(0).boot_time; }});
    grow_to(1);
    want(cpus(4), 1);
    run_until(starting, 1);
    cluster.reachable = false;
    run(600);
    cluster.reachable = true;
    run_until(running, 2);
    want(cpus(4), 1);
    run_until(starting, 1);
    now += 4000;
    run_until(running, 3);
    EXPECT_NEAR(shown, boot_time, 0.5);
}

TEST_F(Advising, EachChangeIsToldOnceAndInOrder) {
    std::vector<FleetChange> changes;
    use({[&](const Round& round, Advice&) {
        std::ranges::copy_if(round.changes, std::back_inserter(changes),
                             [](const auto& change) { return change.kind != ChangeKind::lost; });
    }});
    cloud.on[Kind::launch] = FakeCloud::fail(FailureKind::capacity);
    want(cpus(4), 1);
    run_until([&] { return !changes.empty(); });
    EXPECT_EQ(std::tie(changes[0].kind, changes[0].message), std::tuple(ChangeKind::failed, "the cloud says no"));
    cloud.on.clear();
    run_until(running, 1, 400);
    first_node().work = {{.id = "a", .demand = {{cpus(4)}}}};
    run(7);
    finish_tasks();
    run_until([&] { return workers() == 0; });
    run(1);

    std::erase_if(changes, [&](const FleetChange& change) { return change.worker != changes.back().worker; });
    std::vector<ChangeKind> kinds;
    std::ranges::transform(changes, std::back_inserter(kinds), &FleetChange::kind);
    using enum FleetChange::Kind;
    ASSERT_THAT(kinds, ElementsAre(launched, ChangeKind::joined, work_started, work_ended, removed));
    EXPECT_EQ(changes[3].duration, 7);
}

TEST_F(Advising, OnlyWhatIsAdmittedIsBoughtUntilItHasWaitedTooLong) {
    rules.max_hold = 100;
    tasks_start = false;
    use({[](const Round& round, Advice& advice) {
        if (!round.waiting.empty()) advice.admit[0] = 2;
    }});
    want(cpus(4), 5);
    boot_time = 1000;
    run(95);
    EXPECT_EQ(workers(), 2);
    EXPECT_EQ(loop->snapshot().demand.at(0).held, 3);
    run(10);
    EXPECT_EQ(workers(), 5);
}

TEST_F(Advising, AQueueThatKeepsEmptyingIsNeverOverdue) {
    rules.max_hold = 50;
    use({admit_nothing});
    for (int burst = 0; burst < 5; ++burst) {
        want(cpus(4), 1);
        run(20);
        cluster.state.demand.clear();
        run(2);
    }
    EXPECT_EQ(workers(), 0);
}

TEST_F(Advising, AGangIsHeldWholeAndThenBoughtWhole) {
    rules.max_hold = 50;
    use({admit_nothing});
    cluster.state.gangs = {{"g", Strategy::strict_spread, {{{cpus(4)}, 3}}}};
    run(45);
    EXPECT_EQ(workers(), 0);
    EXPECT_THAT(loop->status().notes, ElementsAre(testing::FieldsAre("script", "gang g", "not yet", 2)));
    run_until(running, 3);
}

TEST_F(Advising, HeldWorkKeepsTheNodesThatItCouldUse) {
    use({});
    grow_to(2);
    use({admit_nothing});
    finish_tasks();
    tasks_start = false;
    want(cpus(4), 1);
    run(28);
    EXPECT_EQ(workers(), 1);
}

TEST_F(Advising, ANodeLeavesAtTheTimeoutItIsGivenButMinWorkersStay) {
    rules.node_types[0].min_workers = 1;
    rules.idle_timeout = 1000;
    use({[](const Round& round, Advice& advice) {
        std::ranges::fill(advice.idle_timeout, 8);
        for (std::size_t node = 0; node < round.fleet.nodes.size(); ++node) advice.explain_node(node, "it is dear");
    }});
    grow_to(3);
    finish_tasks();
    run(7.5);
    EXPECT_EQ(count(running), 3);
    run(4);
    EXPECT_EQ(count(running), 1);
    EXPECT_EQ(decisions.back().rows.at(0).reason, "idle for 8 s (script: it is dear)");
}

TEST_F(Advising, AReserveIsKeptWithinTheLimitsForAsLongAsItIsAskedFor) {
    rules.max_workers = 4;
    std::vector<Advice::Reserve> reserves{{Advice::Reserve::Kind::minimum, {{cpus(4)}, 2}, "warm"},
                                          {Advice::Reserve::Kind::minimum, {{cpus(400)}, 1}, "too large"}};
    use({[&](const Round&, Advice& advice) { advice.reserve = reserves; }});
    run(60);
    EXPECT_EQ(count(running), 2);
    EXPECT_THAT(cluster.reports.back().infeasible_minimum, IsEmpty()) << "no user of the cluster asked for it";
    want(cpus(4), 2);
    run(30);
    EXPECT_EQ(workers(), 2) << "a minimum counts busy nodes";
    reserves = {{Advice::Reserve::Kind::headroom, {{cpus(4)}, 9}, "spare"}};
    run(30);
    EXPECT_EQ(count(running), 4);
    reserves.clear();
    run_until([&] { return workers() == 2; });
}

class Cordoning : public AdvisedWorld {
protected:
    /// Two busy nodes, of which the first is then emptied and cordoned.
    void SetUp() override {
        rules.idle_timeout = 1000;
        use({[&](const Round&, Advice& advice) { std::ranges::fill(advice.cordon, cordon); }});
        grow_to(2);
        ASSERT_THAT(cluster.drains, IsEmpty()) << "their connector cannot cordon";
        first_node().can_cordon = true;
        finish_work(first_node());
        run(11);
        ASSERT_TRUE(first_node().cordoned);
    }

    bool cordon = true;
};

TEST_F(Cordoning, WorkGoesToACheaperNodeUntilTheCordonIsLifted) {
    rules.node_types.push_back(type_with("tiny", cpus(1), 0.3));
    loop->set_rules(rules);
    want(cpus(1), 1);
    run_until(running, 3);
    EXPECT_FALSE(busy(first_node()));
    cordon = false;
    restart();
    run_until([&] { return !first_node().cordoned; }, 5);
}

TEST_F(Cordoning, ItNeverBuysANodeThatCostsAsMuch) {
    want(cpus(1), 1);
    run_until([&] { return busy(first_node()); }, 5);
    EXPECT_EQ(cloud.created, 2);
}

TEST_F(Cordoning, ItNeverLeavesWorkWithNoPlace) {
    rules.max_workers = 2;
    loop->set_rules(rules);
    want(cpus(1), 1);
    run_until([&] { return busy(first_node()); }, 5);
    EXPECT_EQ(workers(), 2);
}

TEST_F(Cordoning, ItHoldsNoWorkPastMaxHold) {
    rules.node_types.push_back(type_with("tiny", cpus(1), 0.3));
    rules.max_hold = 40;
    boot_time = 1000;
    loop->set_rules(rules);
    want(cpus(1), 1);
    run(35);
    EXPECT_FALSE(busy(first_node()));
    run_until([&] { return busy(first_node()); }, 20);
}

TEST_F(Advising, LaterStrategiesEditEarlierAnswersAndAFailedOneIsLeftOut) {
    bool failing = true;
    use({[](const Round&, Advice& advice) { std::ranges::fill(advice.admit, 3); },
         [&](const Round&, Advice& advice) {
             std::ranges::fill(advice.admit, 0);
             if (failing) throw std::runtime_error("no forecast");
         },
         [](const Round&, Advice& advice) {
             for (std::int64_t& admitted : advice.admit) admitted = std::max<std::int64_t>(0, admitted - 1);
         }});
    boot_time = 1000;
    want(cpus(4), 9);
    run(5);
    EXPECT_EQ(workers(), 2);
    EXPECT_THAT(alarm(), HasSubstr("no forecast"));
    failing = false;
    run(2);
    EXPECT_EQ(alarm(), "");
}

TEST_F(Advising, AdviceThatBreaksARuleIsDroppedWhole) {
    const std::vector<std::pair<std::string, std::function<void(Advice&)>>> cases{
        {"admitted 2 of 1", [](Advice& advice) { advice.admit[0] = 2; }},
        {"admitted -1", [](Advice& advice) { advice.admit[0] = -1; }},
        {"idle timeout", [](Advice& advice) { advice.idle_timeout[0] = NAN; }},
        {"idle timeout", [](Advice& advice) { advice.idle_timeout[0] = -1; }},
        {"resized", [](Advice& advice) { advice.cordon.push_back(1); }},
        {"not a number", [](Advice& advice) { advice.next_call = NAN; }},
        {"reserved", [](Advice& advice) { advice.reserve.push_back({.demand = {{cpus(-1)}}}); }},
        {"unknown one", [](Advice& advice) { advice.replace.push_back({{7}}); }},
        {"saving or a timeout",
         [](Advice& advice) {
             advice.replace.push_back({{0}, -1});
         }},
        {"unknown subject", [](Advice& advice) { advice.explain_node(7, ""); }},
        {"65537 bytes", [](Advice& advice) { advice.save = std::string(65'537, 'x'); }}};
    want({{"GPU", one}}, 1);
    for (const auto& [words, spoil] : cases) {
        use({[&spoil = spoil](const Round&, Advice& advice) {
            advice.reserve.push_back({.demand = {{cpus(4)}}});
            spoil(advice);
        }});
        run(2);
        EXPECT_THAT(alarm(), HasSubstr(words));
        EXPECT_EQ(workers(), 0);
    }
}

TEST_F(Advising, SavedStateReachesEachNewInstanceOnceAndIsWrittenOnlyWhenItChanges) {
    std::vector<std::string> given;
    const auto saving = [&](const std::string& state) {
        return [&given, state](const Round& round, Advice& advice) {
            if (!round.saved.empty()) given.push_back(round.saved);
            advice.save = state;
        };
    };
    const std::string bytes("a\0\xff", 3);
    use({saving(bytes), saving("second")});
    run(15);
    const int commits = journal.commits;
    run(30);
    EXPECT_EQ(journal.commits, commits);
    use({saving("x"), saving("y")});
    restart();
    run(30);
    EXPECT_THAT(given, ElementsAre(bytes, "second"));
}

TEST_F(Advising, TheLoopsDeadlineIsTheNextTimerAndARoundComesThen) {
    std::vector<Seconds> rounds;
    Seconds wanted = HUGE_VAL;
    use({[&](const Round& round, Advice& advice) {
        rounds.push_back(round.fleet.now);
        if (round.fleet.now < wanted) advice.call_by(wanted);
    }});
    run(30);
    EXPECT_EQ(loop->tick(now), HUGE_VAL);
    wanted = now + 13.3;
    run(11);
    EXPECT_EQ(loop->tick(now), wanted);
    loop->tick(now = wanted);
    EXPECT_EQ(rounds.back(), wanted);
}

}  // namespace
}  // namespace trimtab::test
