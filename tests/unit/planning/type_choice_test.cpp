// Which type is bought at equal price, after a failure, and on what its nodes have shown.
#include <fmt/core.h>
#include <gmock/gmock.h>

#include "tests/unit/planning/decision.hpp"

namespace trimtab::test {
namespace {

std::string one_cpu_tasks(int count) {
    return fmt::format(R"("demand": [{{"resources": {{"CPU": 1}}, "count": {}}}])", count);
}

std::string after(std::string_view type, std::string_view kind, int age, int count = 1) {
    return fmt::format(R"(, "failures": [{{"type": "{}", "kind": "{}", "age_s": {}, "count": {}}}])", type, kind, age,
                       count);
}

const std::string one_price_per_cpu = R"(
    node_types.tiny = { resources = { CPU = 3 }, price = 0.15 }
    node_types.huge = { resources = { CPU = 64 }, price = 3.2 }
)";

TEST(EqualPrice, ALargePurchaseTakesLargeHostsAndASmallOneStaysEasyToEmpty) {
    EXPECT_EQ(Decision(one_price_per_cpu, one_cpu_tasks(9600)).summary(), "+150 huge");
    EXPECT_EQ(Decision(one_price_per_cpu, one_cpu_tasks(192)).summary(), "+64 tiny");
}

TEST(EqualPrice, LargeHostsKeepToTheirLimitAndAreNotBoughtAtAPremium) {
    const std::string tiny = "node_types.tiny = { resources = { CPU = 4 }, price = 0.2 }\n";
    EXPECT_EQ(Decision(tiny + "node_types.huge = { resources = { CPU = 64 }, price = 3.2, max_workers = 90 }",
                       one_cpu_tasks(6400))
                  .summary(),
              "+90 huge, +160 tiny");
    EXPECT_EQ(
        Decision(tiny + "node_types.huge = { resources = { CPU = 64 }, price = 3.3 }", one_cpu_tasks(6400)).summary(),
        "+1600 tiny");
}

TEST(EqualPrice, APackGangGetsTheFewestHosts) {
    const auto hosts = [](double price, int bundles) {
        return Decision(
                   fmt::format("node_types.one = {{ resources = {{ TPU = 1 }}, price = 2.0 }}\n"
                               "node_types.four = {{ resources = {{ TPU = 4 }}, price = {} }}",
                               price),
                   fmt::format(
                       R"("gangs": [{{"strategy": "PACK", "bundles": [{{"resources": {{"TPU": 1}}, "count": {}}}]}}])",
                       bundles))
            .summary();
    };
    EXPECT_EQ(hosts(8, 4), "+1 four");
    EXPECT_EQ(hosts(8, 12), "+3 four");
    EXPECT_EQ(hosts(8.5, 4), "+4 one");
}

TEST(Quota, CountsAgainstTypesAtLeastAsLargeAndMemoryIsNoPartOfThat) {
    const std::string group = R"(
        node_types.big = { resources = { CPU = 32, memory = "128GiB" }, price = 1.0, quota_group = "q" }
        node_types.lean = { resources = { CPU = 32, memory = "64GiB" }, price = 1.1, quota_group = "q" }
        node_types.half = { resources = { CPU = 16, memory = "64GiB" }, price = 0.7, quota_group = "q" }
    )";
    EXPECT_EQ(Decision(group, one_cpu_tasks(32) + after("big", "quota", 1)).summary(), "+2 half");
    EXPECT_EQ(Decision(group, one_cpu_tasks(32) + after("half", "quota", 1)).summary(), "32 unmet");
}

TEST(Fallback, ADearOneWaitsAndTheDearerTheLonger) {
    const auto bought = [](double price, int tasks, int age, int failures) {
        return Decision(fmt::format("node_types.usual = {{ resources = {{ CPU = 10 }}, price = 1.0 }}\n"
                                    "node_types.spare = {{ resources = {{ CPU = 40 }}, price = {} }}",
                                    price),
                        one_cpu_tasks(tasks) + after("usual", "capacity", age, failures))
            .summary();
    };
    EXPECT_EQ(bought(4, 10, 1, 1), "+1 spare");
    EXPECT_EQ(bought(16, 40, 1, 1), "+1 spare") << "the same work takes four usual hosts";
    EXPECT_EQ(bought(9, 10, 1, 1), "10 unmet");
    EXPECT_EQ(bought(9, 10, 40, 1), "+1 usual");
    EXPECT_EQ(bought(9, 10, 1, 4), "+1 spare");
    EXPECT_EQ(bought(50, 10, 1, 4), "10 unmet");
    EXPECT_EQ(bought(50, 10, 1, 7), "+1 spare");
}

const std::string two_boxes = "node_types.a.resources.CPU = 4\nnode_types.b.resources.CPU = 2";

std::string full_node(std::string_view id, std::string_view disk,
                      std::string_view rest = R"(, "memory": "9GiB", "accelerator_type:X": 1)") {
    return fmt::format(R"({{"id": "{0}", "type": "a", "total": {{"CPU": 4{2}}}, "available": {{}},
                           "labels": {{"disk": "{1}", "ray.io/node-id": "{0}"}}}})",
                       id, disk, rest);
}

Decision asking(const std::string& nodes, std::string_view row) {
    return {two_boxes, fmt::format(R"("nodes": [{}], "demand": [{}])", nodes, row)};
}

TEST(Undeclared, WhatAllNodesOfATypeShowMakesItFeasible) {
    for (const char* row : {R"({"resources": {"memory": "8GiB"}})", R"({"resources": {"accelerator_type:X": 0.001}})",
                            R"({"resources": {"CPU": 1}, "selectors": [{"disk": {"in": ["ssd"]}}]})"}) {
        const std::string first = full_node("n1", "ssd");
        EXPECT_EQ(asking(first, row).summary(), "+1 a") << row;
        EXPECT_EQ(asking(first + R"(, {"id": "next", "type": "a", "state": "starting"})", row).summary(), "nothing")
            << row;
        EXPECT_EQ(asking(first + "," + full_node("n2", "hdd", ""), row).summary(), "1 unmet") << row;
    }
}

TEST(Undeclared, NeitherANodesOwnNameNorACustomResourceIsLearned) {
    const std::string node = full_node("n1", "ssd", R"(, "dongle": 1)");
    EXPECT_EQ(asking(node, R"({"resources": {"CPU": 1}, "selectors": [{"ray.io/node-id": {"in": ["n1"]}}]})").summary(),
              "1 unmet");
    EXPECT_EQ(asking(node, R"({"resources": {"dongle": 1}})").summary(), "1 unmet");
}

TEST(Undeclared, ChangesNoRankForOtherWorkAndMakesNothingInfeasible) {
    EXPECT_EQ(
        asking(full_node("n1", "ssd"), R"({"resources": {"CPU": 1}, "count": 8}, {"resources": {"memory": "99GiB"}})")
            .summary(),
        "+2 a, 1 unmet");
    const Decision shunned =
        asking(full_node("n1", "ssd"), R"({"resources": {"CPU": 4}, "selectors": [{"disk": {"not_in": ["ssd"]}}]})");
    EXPECT_FALSE(shunned.plan.unmet.at(0).infeasible);
}

}  // namespace
}  // namespace trimtab::test
