// Configurations side by side, the outputs, and the lessons of the shipped scenarios.
#include <gmock/gmock.h>

#include <sstream>

#include "host/base/file.hpp"
#include "host/base/json.hpp"
#include "tests/support/support.hpp"
#include "tools/simulator/history.hpp"
#include "tools/simulator/report/progress.hpp"

namespace trimtab::tools {
namespace {

using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

Value json_of(const test::Finished& finished) {
    EXPECT_EQ(finished.status, 0) << finished.err;
    return parse_json(finished.out, "output").value();
}

Value variant(const Value& output, std::size_t index = 0) {
    return output["variants"].items().at(index);
}

std::int64_t launches_of(const Value& trial, std::string_view name) {
    for (const Value& type : trial["types"].items()) {
        if (type["type"].text() == name) return type["launches"].integer();
    }
    return -1;
}

/// A lesson has to hold on more than a lucky seed.
class Lesson : public testing::TestWithParam<int> {
protected:
    static Value run(const std::string& name) {
        Value output = json_of(test::run_trimtab({"simulate", test::source_path("examples/scenarios/" + name),
                                                  "--format", "json", "--seed", std::to_string(GetParam())}));
        EXPECT_EQ(output["completed"], output["submitted"]);
        for (const Value& other : output["variants"].items()) EXPECT_EQ(other["completed"], output["submitted"]);
        return output;
    }
};

INSTANTIATE_TEST_SUITE_P(Seeds, Lesson, testing::Values(1, 2));

TEST_P(Lesson, WithoutAvailabilitySoldOutTypesAreTriedAgainWhileWorkWaits) {
    const Value with = run("sold-out.toml");
    EXPECT_EQ(with["failed_launches"].integer(), 3);
    EXPECT_GE(variant(with)["failed_launches"].integer(), 9);
    EXPECT_GT(variant(with)["wait_median_s"].number(), 1.5 * with["wait_median_s"].number());
}

TEST_P(Lesson, PackingSharedGpusLetsNodesGo) {
    const Value packed = run("gpu-sharing.toml");
    EXPECT_EQ(packed["peak_workers"].integer(), 6);  // 96 quarters, on nodes of four GPUs
    EXPECT_LT(2 * packed["cost"].number(), variant(packed)["cost"].number());
    EXPECT_GT(packed["utilisation"].number(), 2 * variant(packed)["utilisation"].number());
}

TEST_P(Lesson, ASliceComesWholeOrNotAtAll) {
    const Value free = run("tpu-slice.toml");
    EXPECT_EQ(free["peak_workers"].integer(), 8);
    EXPECT_EQ(variant(free)["peak_workers"].integer(), 4);
    EXPECT_GT(variant(free)["wait_max_s"].number(), free["wait_max_s"].number() + 1400);
    for (const Value& moment : free["timeline"].items()) {
        if (moment["kind"].text() != "terminate") continue;
        EXPECT_EQ(moment["count"].integer() % 4, 0);
    }
}

TEST_P(Lesson, ALoweredLimitLosesWorkOnlyWhenForced) {
    const Value drained = run("lowered-limit.toml");
    EXPECT_EQ(drained["lost_work_s"].number(), 0);
    EXPECT_EQ(variant(drained)["restarted"].integer(), 5 * 4);
    EXPECT_NEAR(variant(drained)["lost_work_s"].number(), 5 * 4 * (600 - 46 + 60), 300);
    EXPECT_GT(drained["duration_s"].number(), variant(drained, 1)["duration_s"].number());
}

/// Eight one-minute tasks, which fill two nodes. What a test adds begins on line 15.
class Compare : public testing::Test {
protected:
    test::Finished run(const std::string& rest, std::vector<std::string> arguments = {"--format", "json"}) const {
        const std::string scenario = R"(idle_timeout_s = 60
[node_types.box]
resources = { CPU = 4 }
price = 3.6
[node_types.dear]
resources = { CPU = 4 }
price = 7.2
[workloads.batch]
placement = "trimtab"
resources = { CPU = 1 }
count = 8
duration_s = 60
[providers.cloud]
plugin = "sim"
boot_jitter_s = 5
)" + rest;
        arguments.insert(arguments.begin(), {"simulate", folder.write("s.toml", scenario)});
        return test::run_trimtab(arguments);
    }

    test::Finished run_config(const std::string& config, const std::string& rest = "") const {
        return run(rest, {"--format", "json", "--config", folder.write("prod/p.toml", config)});
    }

    std::string page(const std::string& rest) const {
        const auto file = folder.path() / "r.html";
        const test::Finished finished = run(rest, {"--report", file});
        EXPECT_EQ(finished.status, 0) << finished.err;
        return read_file(file, 1);
    }

    test::TempFolder folder;
};

TEST_F(Compare, AVariantChangesWhatItNamesAndNothingElse) {
    const Value output = json_of(run("[variants.same]\n[variants.cheap]\nnode_types.box.price = 1.8"));
    EXPECT_EQ(variant(output)["runs"], output["runs"]);
    EXPECT_EQ(variant(output, 1)["name"].text(), "cheap");
    EXPECT_NEAR(variant(output, 1)["cost"].number(), output["cost"].number() / 2, 1e-5);
    EXPECT_EQ(json_of(run(""))["runs"], output["runs"]);
    EXPECT_NEAR(output["utilisation"].number(), 0.49, 0.02);  // a minute of work, and a minute idle
}

TEST_F(Compare, AnotherPluginDoesNotInheritSettings) {
    EXPECT_EQ(run("[policy]\nthreshold = 0.3\n[variants.v]\npolicy.plugin = 'spread'").err, "");
}

TEST_F(Compare, SeveralSeedsAreAveraged) {
    const Value mean = json_of(run("[simulation]\nseed = 5\nseeds = 2"));
    const Value first = json_of(run("", {"--format", "json", "--seed", "5"}));
    const Value second = json_of(run("", {"--format", "json", "--seed", "6"}));
    EXPECT_NE(first["wait_p95_s"], second["wait_p95_s"]);
    EXPECT_NEAR(2 * mean["wait_p95_s"].number(), first["wait_p95_s"].number() + second["wait_p95_s"].number(), 0.01);
    EXPECT_EQ(mean["runs"].items().at(1), second["runs"].items().at(0));
    EXPECT_EQ(mean["completed"], Value(8));
    EXPECT_EQ(run("", {"--seeds", "0"}).status, 2);
    EXPECT_EQ(run("", {"--seeds", "2", "--seed", "9223372036854775807"}).status, 2);
}

TEST_F(Compare, ChangesAddUpAndWaitingWorkIsNotGivenUpBeforeThem) {
    const Value output = json_of(run(R"([[changes]]
at_s = 0
max_workers = 0
node_types.late = { resources = { CPU = 8 }, price = 1 }
[[changes]]
at_s = 9000
max_workers = 1)"));
    EXPECT_EQ(output["ending"].text(), "done");
    EXPECT_EQ(launches_of(output, "late"), 1);
    EXPECT_NEAR(output["wait_max_s"].number(), 9065, 6);
}

TEST_F(Compare, AProductionConfigurationRunsOnTheScenariosCloud) {
    const Value output = json_of(run_config(R"(name = "prod"
max_workers = 1
state_dir = "state"
cluster = { plugin = "not-installed", address = "127.0.0.1:1" }
providers.real = { plugin = "not-installed" }
[node_types.box]
launch = { ImageId = "image" }
[node_types.own]
resources = { CPU = 4 }
price = 5)",
                                            "capacity = [{ types = ['box', 'dear'], until_s = 20 }]"));
    const Value mine = variant(output);
    EXPECT_EQ(mine["completed"].integer(), 8);
    EXPECT_EQ(mine["peak_workers"].integer(), 1);
    EXPECT_EQ(mine["failed_launches"].integer(), 1);
    EXPECT_EQ(launches_of(mine, "own"), 1);
    EXPECT_EQ(launches_of(mine, "dear"), -1);
    EXPECT_FALSE(exists(folder.path() / "prod/state"));
}

TEST_F(Compare, ADroppedInScorerAndPolicyDecide) {
    std::filesystem::create_directory(folder.path() / "prod");
    std::filesystem::copy(test::build_path("tests/unit/report/dropped_in"), folder.path() / "prod/mine");
    const std::string rest =
        "plugin_dirs = ['mine']\nproviders.real.plugin = 'x'\nnode_types = { box = {}, dear = {} }\n";
    const Value scored = json_of(run_config(rest + "scorers = [{ plugin = 'dearest' }]"));
    EXPECT_EQ(launches_of(scored, "dear"), 0);
    EXPECT_EQ(launches_of(variant(scored), "dear"), 2);

    const Value placed = json_of(run_config(rest + "max_workers = 2\npolicy.plugin = 'alone'"));
    EXPECT_LT(placed["wait_max_s"].number(), 70);
    EXPECT_GT(variant(placed)["wait_max_s"].number(), 60 + 3 * 60);
    EXPECT_EQ(variant(placed)["completed"].integer(), 8);
}

TEST_F(Compare, MistakesNameTheirFileAndLine) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"[variants.v]\nmax_wrokers = 1", "s.toml:17: .*max_workers.*variant \"v\""},
        {"[variants.v]\nnode_types.box.price = 'low'", "s.toml:17: node_types.box.price"},
        {"[variants.v]\npolicy.plugin = 'hybird'", "s.toml:17: .*hybrid"},
        {"[variants.v]\nproviders.cloud.boot_s = -1", "s.toml:17: .*boot_s"},
        {"[variants.v]\nproviders.cloud.plugin = 'other'", "s.toml:17: .*must be \"sim\""},
        {"[variants.v]\nworkloads.batch.count = 1", "s.toml:17: .*same for every variant"},
        {"[variants.base]", "s.toml:16: .*name of its own"},
        {"[variants]\nv = 1", "s.toml:17: .*table"},
        {"[[changes]]\nmax_workers = 1", "s.toml:16: .*at_s"},
        {"[[changes]]\nat_s = 5\nmax_workers = -1", "s.toml:18: max_workers"},
        {"[[changes]]\nat_s = 5\npolicy.plugin = 'spread'", "s.toml:18: .*policy"},
        {"[[changes]]\nat_s = 5\nnode_types.box.launch.boot_s = -1", "s.toml:18: .*at least 0"},
        {"[[changes]]\nat_s = 5\nnode_types.box.price = 1", "s.toml:18: .*cannot change"},
        {"[[changes]]\nat_s = 5\n[[changes]]\nat_s = 4", "s.toml:19: .*earlier"},
    };
    for (const auto& [rest, message] : cases) {
        const test::Finished finished = run(rest);
        EXPECT_EQ(finished.status, 2) << rest;
        EXPECT_THAT(finished.err, ContainsRegex(message));
    }
    EXPECT_THAT(run_config("\n[node_types.unknown]\n[providers.p]\nplugin = 'x'").err,
                ContainsRegex("p.toml:2: .*resources"));
}

TEST_F(Compare, TheTerminalHasAColumnForEachAndSaysWhatWasLeftUndone) {
    const std::string text = run("[variants.none]\nmax_workers = 0", {}).out;
    EXPECT_THAT(text, ContainsRegex("base +none\n +Tasks done +8 +0\n"));
    EXPECT_THAT(text, HasSubstr("none: stopped with tasks that made no progress"));
}

TEST_F(Compare, ASentenceSaysWhichIsCheapestAndWhatThatCostsInWaiting) {
    const std::vector<std::pair<std::string, std::string>> cases{
        {"[variants.one]\nmax_workers = 1",
         R"("one" is cheapest, at 0.2., but its p95 wait is 2 min . s, against 1 min . s for "base", which costs 0.3.)"},
        {"[variants.half]\nnode_types.box.price = 1.8", R"("half" is cheapest, at 0.1., and none has a shorter p95)"},
        {"[variants.same]", R"("base" ties for cheapest)"},
        {"[variants.none]\nmax_workers = 0", R"(Only "base" finished the work at a known cost: 0.3.)"},
        {"[variants.same]\n[variants.none]\nmax_workers = 0", R"(Of those that finished .*, "base" ties)"},
        {"[simulation]\nduration_s = 90\n[variants.same]", "none is called cheapest"}};
    for (const auto& [rest, sentence] : cases) EXPECT_THAT(run(rest, {}).out, ContainsRegex(sentence));
    EXPECT_THAT(run("", {}).out, Not(HasSubstr("cheapest")));
}

TEST_F(Compare, WhatIsUnpricedOrLeftWorkUndoneIsNeverMarkedAsBetter) {
    const std::string flattered = page(R"([variants.none]
max_workers = 0
[variants.unpriced]
node_types.free = { resources = { CPU = 8 }, priority = 1, launch.boot_s = 1 })");
    EXPECT_THAT(flattered, Not(HasSubstr(R"(class="better")")));
    EXPECT_THAT(flattered, HasSubstr(R"("Cost"><span>unknown<)"));
    EXPECT_THAT(page("[variants.half]\nnode_types.box.price = 1.8"), HasSubstr(R"("Cost"><span class="better">)"));

    // Nor by way of the others being worse than it.
    const std::string idle_base = page("[limits]\nresources.CPU = 0\n[variants.works]\nlimits.resources.CPU = 8");
    EXPECT_THAT(idle_base, HasSubstr("are against <b>works</b>"));
    EXPECT_THAT(idle_base, Not(HasSubstr(R"("Cost"><span class=)")));
}

TEST_F(Compare, AScenarioOfWorkAloneComparesOnlyTheGivenConfigurations) {
    const std::string work = folder.write("w.toml", "workloads.w = { resources.CPU = 1, count = 8, duration_s = 60 }");
    const std::string cloud = "providers.real.plugin = 'not-installed'\n";
    const std::string small = folder.write("a.toml", cloud + "node_types.small = { resources.CPU = 2, price = 1 }");
    const std::string big = folder.write("b.toml", cloud + "node_types.big = { resources.CPU = 8, price = 3 }");
    const test::Finished text = test::run_trimtab({"simulate", work, "--config", small, "--config", big});
    EXPECT_EQ(text.err, "");
    EXPECT_THAT(text.out, AllOf(HasSubstr("Timeline: " + small), HasSubstr(" x small"), Not(HasSubstr("  base"))));
    EXPECT_THAT(text.out, HasSubstr(big + "\" is cheapest"));
}

TEST_F(Compare, ThePageLoadsNothingAndKeepsNamesAsText) {
    const std::string html = page(R"([simulation]
description = "</title><b>&"
[variants.'"><em>']
node_types.'<u>' = { resources = { CPU = 8 }, price = 1 })");
    for (const char* part : {"<b>&", "<em>", "<u>", "<script", "src=", "href=", "url(", "nan%", "inf%"}) {
        EXPECT_THAT(html, Not(HasSubstr(part)));
    }
    for (const char* chart : {"Demand", "Nodes by type", "Cost", "Failures"}) {
        EXPECT_THAT(html, HasSubstr(chart + std::string(": &quot;&gt;&lt;em&gt;\"")));
    }
    EXPECT_THAT(html, HasSubstr("&lt;u&gt;</li>"));
    EXPECT_THAT(page("[simulation]\nduration_s = 0"), Not(ContainsRegex("[^a-z](nan|inf)")));
}

TEST_F(Compare, AReportThatCannotBeWrittenStopsTheRunBeforeItBegins) {
    for (const auto& file : {folder.path() / "missing/r.html", folder.path(), folder.path() / "s.toml"}) {
        const test::Finished finished = run("", {"--report", file});
        EXPECT_EQ(finished.status, 2);
        EXPECT_EQ(finished.out, "");
        EXPECT_THAT(finished.err, HasSubstr(file.string()));
    }
}

TEST_F(Compare, AFailedRunLeavesAnEarlierReportAsItWas) {
    const std::string earlier = folder.write("r.html", "earlier");
    EXPECT_EQ(run("[policy]\nplugin = 'absent'", {"--report", earlier}).status, 2);
    EXPECT_EQ(read_file(earlier, 1), "earlier");
    EXPECT_EQ(run("[policy]\nplugin = 'absent'", {"--report", folder.path() / "new.html"}).status, 2);
    EXPECT_FALSE(exists(folder.path() / "new.html"));
}

TEST(History, StaysShortAndKeepsABriefBurst) {
    History history;
    history.add({});
    history.note_waiting(77);
    while (history.next() < 366 * 86'400) history.add({.time = history.next()});
    EXPECT_LT(history.samples().size(), History::max_samples);
    EXPECT_GE(history.samples().size(), History::max_samples / 2);
    EXPECT_EQ(history.samples().front().waiting, 77);
}

std::string progress_over(int seconds, std::size_t columns) {
    std::ostringstream out;
    {
        ProgressLine line(out, columns, 2);
        line.next_run();
        for (int second = 0; second <= seconds; ++second) line.update({60.0 * second, second, 50}, second);
    }
    return out.str();
}

TEST(ProgressLine, IsSilentAtFirstThenRewritesATerminalOrAddsOccasionalLines) {
    EXPECT_EQ(progress_over(1, 0), "");
    EXPECT_EQ(progress_over(1, 80), "");
    EXPECT_EQ(progress_over(15, 0),
              "Run 1 of 2: 2 min simulated, 2 of 50 tasks done\nRun 1 of 2: 12 min simulated, 12 of 50 tasks done\n");
    EXPECT_EQ(progress_over(3, 18), "\r\x1b[KRun 1 of 2: 2 min\r\x1b[KRun 1 of 2: 3 min\r\x1b[K");
}

}  // namespace
}  // namespace trimtab::tools
