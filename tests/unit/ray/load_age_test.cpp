#include "plugins/ray/load_age.hpp"

#include <gtest/gtest.h>

namespace trimtab::ray {
namespace {

Observation large_cluster_with_demand(const Resources& free, const std::vector<Selector>& selectors) {
    Observation observation{.members = std::vector(10'000, Member{.available = free})};
    for (Amount row = 0; row < 1000; ++row) observation.demand.push_back({{{{"CPU", one + row}}, selectors}});
    return observation;
}

TEST(DoubtfulDemand, IsRuledOutOnAFullClusterOfAnySize) {
    Observation observation = large_cluster_with_demand({{"CPU", one / 2}, {"memory", one}}, {});
    EXPECT_FALSE(may_have_stale_demand(observation));
    observation.members.back().available["CPU"] = one;
    EXPECT_TRUE(may_have_stale_demand(observation));
}

TEST(DoubtfulDemand, IsAssumedWhereEveryRowWouldHaveToBeTriedOnEveryNode) {
    Observation observation = large_cluster_with_demand({{"CPU", 2 * one}}, {Selector{Term{"zone", {"a"}}}});
    EXPECT_TRUE(may_have_stale_demand(observation));
    observation.demand.resize(2);
    EXPECT_FALSE(may_have_stale_demand(observation));
}

}  // namespace
}  // namespace trimtab::ray
