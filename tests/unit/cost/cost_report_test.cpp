// What is kept of the accounts, and how it is asked for and printed.
#include "tools/cost/cost_report.hpp"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include "host/base/errors.hpp"
#include "tests/support/support.hpp"
#include "tools/cost/cost_store.hpp"
#include "tools/cost/job_shares.hpp"

namespace trimtab::tools {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pair;

constexpr Seconds new_year = 1'798'761'600;  // 2027

class StoredCosts : public testing::Test {
protected:
    void spend(Seconds time, const std::string& job, const Spending& spent) {
        changes.entries[{Account::type, std::llround(time), "cpu"}].add(spent);
        changes.entries[{Account::job, std::llround(time), job}].add(spent);
    }

    void commit(Seconds now) { store.commit(std::exchange(changes, {}), {{now}}); }

    test::TempFolder folder;
    std::filesystem::path file = accounts_file(folder.path());
    CostStore store{file};
    AccountChanges changes;
};

TEST_F(StoredCosts, KeepsFiveHundredDaysAndTheirTotalForEver) {
    for (int day = 0; day < 600; ++day) {
        for (int hour = 0; hour < 3; ++hour) spend(new_year + day * day_length + hour * hour_length, "a", {.cost = 1});
    }
    commit(new_year + 600 * day_length);
    commit(new_year + 9000 * day_length);
    EXPECT_EQ(cost_report(file, {"day"})["rows"].items().size(), 500U);
    EXPECT_EQ(cost_report(file, {"job"})["total"].number(), 1500);
    EXPECT_EQ(store.totals().at("cpu").cost, 1800);
    EXPECT_EQ(SQLite::Database(file.string()).execAndGet("SELECT count(*) FROM entries").getInt(), 1000);
}

TEST_F(StoredCosts, KeepsTheDearestJobsByNameAndTheSumOfTheRest) {
    for (int hour = 0; hour < 2; ++hour) {
        const Seconds time = new_year + hour * hour_length;
        for (int job = 1; job <= 1000; ++job) spend(time, fmt::format("{}-{}", hour, job), {.cost = 1.0 * job + hour});
        spend(time, no_job::idle, {.cost = 0.25});
        commit(time + hour_length);
    }
    EXPECT_EQ(cost_report(file, {"job"})["rows"].items().size(), 402U);
    commit(new_year + 10 * day_length);
    const Value report = cost_report(file, {"job"});
    const std::vector<Value>& rows = report["rows"].items();
    ASSERT_EQ(rows.size(), 202U);
    EXPECT_EQ(rows[0]["key"].text(), "other jobs");
    EXPECT_EQ(rows[1]["key"].text(), "1-1000");
    EXPECT_EQ(rows.back()["key"].text(), "idle");
    EXPECT_EQ(report["total"].number(), 2 * 500'500 + 1000 + 0.5);
}

TEST_F(StoredCosts, AReportNamesAtMostTwoThousandJobs) {
    for (int day = 0; day < 15; ++day) {
        for (int job = 0; job < 200; ++job)
            spend(new_year + day * day_length, fmt::format("{}-{}", day, job), {.cost = 1});
    }
    spend(new_year, no_job::boot, {.cost = 0.5});
    commit(new_year);
    const Value report = cost_report(file, {"job"});
    EXPECT_EQ(report["rows"].items().size(), 2002U);
    EXPECT_EQ(report["rows"].items().back()["key"].text(), "boot");
    EXPECT_EQ(report["total"].number(), 3000.5);
}

TEST_F(StoredCosts, SinceGoesBackToTheStartOfAnHourOrADay) {
    for (int hour = 0; hour < 30 * 24 + 6; ++hour) spend(new_year + hour * hour_length, "a", {.cost = 1});
    const Seconds now = new_year + 30 * day_length + 5.5 * hour_length;
    commit(now);
    const auto since = [&](const std::string& when) {
        return cost_report(file, parse_cost_query({{"since", when}}, now))["total"].number();
    };
    EXPECT_EQ(since("2h"), 3);
    EXPECT_EQ(since("0d"), 6);
    EXPECT_EQ(since("1d"), 30);
    EXPECT_EQ(since("240h"), 246);
    EXPECT_EQ(since("2027-01-30"), 30);
    EXPECT_EQ(since("4000000000d"), 726);
    EXPECT_EQ(since("2030-01-01"), 0);
    for (const char* bad : {"", "d", "-1d", "1.5h", "30", "5m", "2027-02-30", "2027-1-1", "99999999999999999999d"})
        EXPECT_THROW(since(bad), InputError) << bad;
    EXPECT_THROW(parse_cost_query({{"by", "week"}}, now), InputError);
    EXPECT_THROW(parse_cost_query({{"until", "1d"}}, now), InputError);
}

TEST_F(StoredCosts, CsvHoldsNoFormulaAndNothingUnpricedLooksFree) {
    spend(new_year, "=1+1", {.cost = 3, .hours = 1});
    spend(new_year, "\t@a,\"b\"\n", {.cost = 2, .hours = 1});
    spend(new_year, "free?", {.hours = 2, .unpriced_hours = 2});
    commit(new_year);
    const Value report = cost_report(file, {"job"});
    EXPECT_EQ(cost_csv(report),
              "key,cost,idle,boot,hours,unpriced_hours\n"
              "'=1+1,3.00000000,0.00000000,0.00000000,1.00000000,0.00000000\n"
              "\"' @a,\"\"b\"\" \",2.00000000,0.00000000,0.00000000,1.00000000,0.00000000\n"
              "free?,,,,2.00000000,2.00000000\n");
    EXPECT_THAT(cost_table(report), testing::ContainsRegex("free. +unpriced +2.0000 +2.0000"));
    EXPECT_THAT(cost_table(report), HasSubstr("The costs leave out the unpriced hours"));
}

TEST(JobShares, GoByTheLargestFractionOfAnyResource) {
    Node node{.total = {{"CPU", 8 * one}, {"GPU", one}}, .available = {{"CPU", 5 * one}}};
    node.work = {{.job = "train", .demand = {{{{"CPU", one}, {"GPU", one}}}}},
                 {.job = "load", .demand = {{{{"CPU", one}}}, 2}},
                 {.job = "watch"}};
    EXPECT_THAT(job_shares(node), ElementsAre(Pair("load", 0.2), Pair("train", 0.8)));

    node.available = node.total;
    node.work = {{.job = "watch"}, {.name = "an owner of actors"}};
    EXPECT_THAT(job_shares(node), ElementsAre(Pair("watch", 1)));
}

}  // namespace
}  // namespace trimtab::tools
