#include <gtest/gtest.h>

#include "tests/support/paths.hpp"
#include "trimtab/testing/strategy.hpp"

namespace trimtab::testing {
namespace {

TEST(StrategyBench, HandsTheSavedStateAndTheTimeToANewInstance) {
    StrategyBench first(test::build_path("tests/unit/conformance/fixtures/strategy.so"));
    const Round round{.waiting = {waiting_tasks(units({{"CPU", 1}}), 3)}};
    first.advance(60);
    EXPECT_TRUE(first.advise(round).notes.at(0).reason.starts_with("instance 1"));
    EXPECT_FALSE(first.advise(round).save);

    StrategyBench second = first.restarted();
    EXPECT_EQ(second.now(), first.now());
    EXPECT_TRUE(second.advise(round).notes.at(0).reason.starts_with("instance 2"));
    EXPECT_NE(second.saved(), first.saved());
    EXPECT_THROW(second.advise(round, {}), std::logic_error);
}

}  // namespace
}  // namespace trimtab::testing
