// Who gets the last places under a limit, and which idle nodes are worth keeping.
#include <gmock/gmock.h>

#include "tests/unit/planning/decision.hpp"

namespace trimtab::test {
namespace {

const std::string plain_and_tpu = R"(
    node_types.plain = { resources = { CPU = 12 }, price = 0.5 }
    node_types.tpu = { resources = { CPU = 24, TPU = 4 }, price = 1.4 }
)";
const std::string tpu_task = R"("demand": [{"resources": {"TPU": 4}}])";
const std::string five_idle = R"("nodes": [{"id": "old*2", "type": "plain", "idle_s": 50},
                                           {"id": "new*3", "type": "plain", "idle_s": 5}], )";

TEST(GivingWay, OnlyAsManyGoAsTheWorkNeedsAndTheLongestIdleFirst) {
    EXPECT_EQ(Decision("max_workers = 5" + plain_and_tpu, five_idle + tpu_task).summary(), "+1 tpu, -1 old");
    EXPECT_EQ(Decision("max_workers = 6" + plain_and_tpu, five_idle + tpu_task).summary(), "+1 tpu");
}

TEST(GivingWay, UnderLimitsTheLaunchWaitsUntilTheyHaveGoneAndNoMoreFollow) {
    const std::string money = "limits.cost_per_hour = 3.0" + plain_and_tpu;
    const std::string processors = "limits.resources.CPU = 60" + plain_and_tpu;
    const std::string two_leaving = R"("nodes": [{"id": "old*2", "type": "plain", "state": "draining"},
                                                 {"id": "new*3", "type": "plain", "idle_s": 5}], )";
    for (const std::string& capped : {money, processors}) {
        EXPECT_EQ(Decision(capped, five_idle + tpu_task).summary(), "-2 old, 1 unmet");
        EXPECT_EQ(Decision(capped, two_leaving + tpu_task).summary(), "1 unmet");
    }
}

TEST(GivingWay, NoneGoesIfTheWorkStillCouldNotLaunch) {
    EXPECT_EQ(Decision("limits.cost_per_hour = 1.0" + plain_and_tpu, five_idle + tpu_task).summary(), "1 unmet");
    const std::string sold_out = R"(, "failures": [{"type": "tpu", "kind": "capacity", "age_s": 1}])";
    EXPECT_EQ(Decision("max_workers = 5" + plain_and_tpu, five_idle + tpu_task + sold_out).summary(), "1 unmet");
}

TEST(GivingWay, ANodeThatCouldRunTheWorkStaysThoughItsRoomIsReportedLate) {
    EXPECT_EQ(Decision("max_workers = 1" + plain_and_tpu,
                       R"("nodes": [{"id": "n", "type": "tpu", "idle_s": 2, "available": {}}], )" + tpu_task)
                  .summary(),
              "1 unmet");
}

TEST(GivingWay, AMinimumKeepsItsNodesAndHeadroomDoesNot) {
    const std::string capped = "max_workers = 5" + plain_and_tpu;
    const std::string floor = R"(, "minimum": [{"resources": {"CPU": 12}, "count": 5}])";
    EXPECT_EQ(Decision(capped, five_idle + tpu_task + floor).summary(), "1 unmet");
    EXPECT_EQ(Decision(R"(max_workers = 5
                          node_types.plain = { resources = { CPU = 12 }, min_workers = 5 }
                          node_types.tpu = { resources = { TPU = 4 } })",
                       five_idle + tpu_task)
                  .summary(),
              "1 unmet");
    EXPECT_EQ(Decision(capped + "headroom = [{ resources = { CPU = 12 }, count = 5 }]", five_idle + tpu_task).summary(),
              "+1 tpu, -1 old");
}

TEST(GivingWay, AHostThatIsAlreadyQueuedKeepsThePlace) {
    EXPECT_EQ(Decision("max_workers = 1" + plain_and_tpu, R"("nodes": [{"id": "idle", "type": "plain", "idle_s": 5},
                          {"id": "next", "type": "tpu", "state": "queued"}], )" +
                                                              tpu_task)
                  .summary(),
              "-1 idle");
}

TEST(Starvation, EachKindOfWorkGetsANodeBeforeAQueueGetsAnother) {
    const Decision decision(
        "max_workers = 4" + plain_and_tpu + "node_types.lab = { resources = { licence = 1 }, price = 0.1 }",
        R"("demand": [{"resources": {"CPU": 1}, "count": 900}, {"resources": {"TPU": 4}, "count": 2},
                      {"resources": {"licence": 1}}])");
    EXPECT_THAT(decision.summary(), ::testing::ContainsRegex("1 lab.* tpu"));
}

const std::string plain_and_dear = R"(
    node_types.plain = { resources = { CPU = 12 }, price = 0.5 }
    node_types.dear = { resources = { CPU = 120 }, price = 9.0 }
)";
const std::string dear_node = R"({"id": "dear", "type": "dear", "idle_s": 4000})";

std::string floor_on(const std::string& nodes, int cpus) {
    return R"("nodes": [)" + nodes + R"(], "minimum": [{"resources": {"CPU": 1}, "count": )" + std::to_string(cpus) +
           "}]";
}

TEST(SpareRoom, MovesOffADearNodeWhichLeavesOnceTheNewOneHasJoined) {
    EXPECT_EQ(Decision(plain_and_dear, floor_on(dear_node, 6)).summary(), "+1 plain");
    const std::string starting =
        R"(, {"id": "new", "type": "plain", "state": "starting", "holds": [{"minimum": 0, "count": 6}]})";
    EXPECT_EQ(Decision(plain_and_dear, floor_on(dear_node + starting, 6)).summary(), "nothing");
    const std::string joined = R"(, {"id": "new", "type": "plain", "idle_s": 4000})";
    EXPECT_EQ(Decision(plain_and_dear, floor_on(dear_node + joined, 6)).summary(), "-1 dear");
    EXPECT_EQ(Decision("max_workers = 1" + plain_and_dear, floor_on(dear_node, 6)).summary(), "+1 plain, -1 dear");
}

TEST(SpareRoom, StaysWhereLittleWouldBeSavedOrNothingElseCanBeHad) {
    EXPECT_EQ(Decision(plain_and_dear, floor_on(dear_node, 120)).summary(), "nothing");
    const std::string sold_out = R"(, "failures": [{"type": "plain", "kind": "capacity", "age_s": 1}])";
    EXPECT_EQ(Decision(plain_and_dear, floor_on(dear_node, 6) + sold_out).summary(), "nothing");
}

TEST(SpareRoom, KeepsNoAcceleratorEvenWithoutPrices) {
    const std::string unpriced =
        "node_types.plain.resources.CPU = 12\nnode_types.dear.resources = { CPU = 12, GPU = 2 }";
    EXPECT_EQ(Decision(unpriced, floor_on(dear_node, 6)).summary(), "+1 plain");
}

}  // namespace
}  // namespace trimtab::test
