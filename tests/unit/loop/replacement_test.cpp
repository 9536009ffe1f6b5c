// A strategy's proposal to replace nodes: buy first, wait for the join, check again, and only then drain.
#include "tests/unit/loop/advised_world.hpp"

namespace trimtab::test {
namespace {

class Replacing : public AdvisedWorld {
protected:
    /// Two nodes of 4 CPUs at 1 an hour, each with an actor of one CPU. A node of 2 CPUs at 0.5 then comes on sale.
    void SetUp() override {
        use({[this](const Round& round, Advice& advice) { advise_once(round, advice); }});
        grow_to(2);
        for (Member* node : old_nodes()) {
            node->available = cpus(3);
            node->work = {
                {.kind = RunningWork::Kind::actor, .id = node->id, .demand = {{cpus(1)}}, .restartable = true}};
        }
        rules.node_types.push_back(type_with("tiny", cpus(2), 0.5));
    }

    void propose(double least_saving = 1, std::size_t nodes = 2) {
        loop->set_rules(rules);
        proposal = {.least_saving = least_saving, .timeout = 100, .reason = "half empty"};
        for (std::uint32_t node = 1; node <= nodes; ++node) proposal->nodes.push_back(node);
        run(1);
    }

    std::vector<Member*> old_nodes() { return {&cluster.state.members.at(1), &cluster.state.members.at(2)}; }

    void expect_old_nodes_stay(const std::string& why) {
        run(150);
        EXPECT_THAT(outcomes, testing::AllOf(testing::Not(IsEmpty()), testing::Each(HasSubstr(why))));
        for (const Member* node : old_nodes()) EXPECT_TRUE(node->state == Member::State::running && busy(*node));
    }

    std::optional<Advice::Replace> proposal;
    std::vector<std::string> outcomes;

private:
    void advise_once(const Round& round, Advice& advice) {
        if (proposal) advice.replace.push_back(*std::exchange(proposal, std::nullopt));
        for (const FleetChange& change : round.changes) {
            if (change.kind == FleetChange::Kind::replaced) outcomes.emplace_back("done");
            if (change.kind == FleetChange::Kind::quoted) outcomes.emplace_back("quoted");
            if (change.kind == FleetChange::Kind::not_replaced) outcomes.push_back(change.message);
        }
    }
};

TEST_F(Replacing, TwoNodesBecomeOneAndNeitherDrainsBeforeItHasJoined) {
    boot_time = 30;
    propose();
    EXPECT_EQ(launches().back().node_type.name, "tiny");
    EXPECT_THAT(loop->status().notes,
                testing::Each(Field(&host::StrategyNote::reason, HasSubstr("half empty; saves 1.5 an hour"))));
    run(28);
    EXPECT_THAT(cluster.drains, IsEmpty());
    run_until([&] { return workers() == 1; });
    EXPECT_THAT(cluster.drains, testing::Each(Field(&Drain::reason, Drain::Reason::move)));
    EXPECT_THAT(outcomes, ElementsAre("done", "done"));
    EXPECT_EQ(cluster.state.members.back().available, cpus(0));
    EXPECT_EQ(cloud.created, 3);
    EXPECT_EQ(busy_terminations, 0);
}

TEST_F(Replacing, NothingIsBoughtWhereTheOtherNodesHaveRoom) {
    propose(1, 1);
    run_until([&] { return workers() == 1; });
    EXPECT_EQ(cloud.created, 2);
}

TEST_F(Replacing, ItGoesOnThroughARestart) {
    boot_time = 30;
    propose();
    restart();
    run_until([&] { return workers() == 1; });
    EXPECT_EQ(cloud.created, 3);
}

TEST_F(Replacing, ItIsRefusedBelowItsLeastSaving) {
    propose(1.6);
    expect_old_nodes_stay("it would save 1.5 an hour");
    EXPECT_EQ(cloud.created, 2);
}

TEST_F(Replacing, ItIsRefusedOverALimit) {
    rules.max_workers = 2;
    propose();
    expect_old_nodes_stay("exceed the cluster's max_workers");
}

TEST_F(Replacing, ItIsRefusedOverTheLimitOnDisturbedNodes) {
    rules.limits.disturbed_nodes = 1;
    propose();
    expect_old_nodes_stay("limits.disturbed_nodes is 1");
}

TEST_F(Replacing, MinWorkersAreCountedAgainstTheSaving) {
    rules.node_types[0].min_workers = 2;
    propose(0.1);
    expect_old_nodes_stay("would cost no less");
}

TEST_F(Replacing, AMinimumIsKeptUntilItsNewNodesHaveJoined) {
    finish_tasks();
    cluster.state.minimum = {{{cpus(1)}, 2}};
    boot_time = 15;
    propose();
    run(13);
    EXPECT_THAT(cluster.drains, IsEmpty());
    run_until([&] { return workers() == 1; });
}

TEST_F(Replacing, ANodeWithAnActorThatIsNotRestartableIsNeverTouched) {
    first_node().work[0].restartable = false;
    propose(0);
    expect_old_nodes_stay("an actor that is not restartable");
    EXPECT_THAT(cluster.drains, IsEmpty());
}

TEST_F(Replacing, ItLapsesIfADriverStartsOnTheNodeMeanwhile) {
    boot_time = 30;
    propose();
    first_node().work.push_back({.name = "a driver"});
    expect_old_nodes_stay("holds a driver");
}

TEST_F(Replacing, AQuoteIsForAnEqualNodeAndChangesNothing) {
    loop->set_rules(rules);
    proposal = {.nodes = {1}, .least_saving = 0.5, .quote = true};
    expect_old_nodes_stay("would cost no less");
    outcomes.clear();
    rules.node_types.push_back(type_with("spot", cpus(4), 0.4));
    loop->set_rules(rules);
    proposal = {.nodes = {1}, .least_saving = 0.5, .quote = true};
    expect_old_nodes_stay("quoted");
    EXPECT_EQ(cloud.created, 2);
}

TEST_F(Replacing, AnOldNodeIsCordonedMeanwhileAndUncordonedIfItLapses) {
    first_node().can_cordon = true;
    boot_time = 110;
    propose();
    EXPECT_TRUE(first_node().cordoned);
    run(105);
    EXPECT_FALSE(first_node().cordoned);
}

TEST_F(Replacing, ItLapsesIfALaunchFailsAndNothingDearerIsBought) {
    cloud.on[Kind::launch] = [&](const Operation& call) {
        return call.node_type.name == "tiny" ? FakeCloud::fail(FailureKind::capacity)(call) : cloud.perform(call);
    };
    propose();
    expect_old_nodes_stay("a launch has failed");
    EXPECT_EQ(cloud.created, 2);
}

TEST_F(Replacing, ItLapsesAtItsTimeoutAndTheNewNodeLeavesAgain) {
    boot_time = 110;
    propose();
    expect_old_nodes_stay("did not join in time");
    EXPECT_EQ(workers(), 2);
}

TEST_F(Replacing, ItLapsesIfAnOldNodeTakesABundleMeanwhile) {
    propose();
    first_node().holds_bundle = true;
    expect_old_nodes_stay("holds a gang's bundle");
}

TEST_F(Replacing, OtherWorkIsLeftToFinishAndNothingIsBoughtForIt) {
    settings.force_after = 10;
    loop->set_settings(settings);
    for (Member* node : old_nodes()) node->work.clear();
    propose();
    run(1000);
    EXPECT_THAT(cluster.drains, testing::Each(testing::FieldsAre(testing::_, Drain::Reason::when_done, testing::_, 0)));
    EXPECT_EQ(std::tuple(count(draining), cloud.created, busy_terminations), std::tuple(2, 2, 0));
    finish_tasks();
    run_until([&] { return workers() == 0; });
}

TEST_F(Replacing, UnlistedWorkIsCutOffOnlyOnARestartableTypeWithNothingElseOnIt) {
    rules.node_types[0].restartable = true;
    for (Member* node : old_nodes()) node->work.clear();
    propose(0.1);
    run_until([&] { return old_nodes()[1]->state == Member::State::draining; });
    old_nodes()[1]->work = {{.name = "the only copy of an object"}};
    run(200);
    EXPECT_EQ(launches().back().node_type.name, "tiny");
    EXPECT_EQ(old_nodes()[0]->state, Member::State::dead);
    EXPECT_EQ(old_nodes()[1]->state, Member::State::draining);
}

TEST_F(Replacing, WorkThatArrivesWhileTheTerminationFailsIsNotCutOff) {
    rules.node_types[0].restartable = true;
    cluster.answers_drains = false;
    cloud.on[Kind::terminate] = FakeCloud::fail(FailureKind::other);
    propose(1, 1);
    run_until(terminating, 1, 200);
    first_node().work.push_back({.kind = RunningWork::Kind::actor, .id = "late"});
    cloud.on.clear();
    run(200);
    EXPECT_EQ(std::tuple(count(draining), busy_terminations), std::tuple(1, 0));
}

}  // namespace
}  // namespace trimtab::test
