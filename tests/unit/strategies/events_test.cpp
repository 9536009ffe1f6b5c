// `simulate --events`, and what else keeps the simulator honest.
#include "tests/unit/strategies/runs.hpp"

namespace trimtab::test {
namespace {

TEST(Events, AreInOrderAndAddUpToTheBill) {
    const Simulated run = simulate(eight_cpus + R"(
providers.c.preemptions = [{ at_s = 300, hosts = 1 }]
workloads.w = { resources = { CPU = 4 }, count = 9, duration_s = [10, 900] })");
    std::map<std::string, Seconds> launched;
    std::multiset<std::string> busy;
    std::set<std::int64_t> done;
    Seconds billed = 0;
    Seconds now = 0;
    for (const Value& event : run.events) {
        EXPECT_LE(std::exchange(now, event["time_s"].number()), event["time_s"].number());
        const std::string& machine = event["machine"].text();
        const std::string& kind = event["event"].text();
        if (kind == "launch") launched[machine] = now;
        if (kind == "start") busy.insert(machine);
        if (kind == "stop") busy.extract(machine);
        if (event["done"].boolean()) done.insert(event["task"].integer());
        if (kind != "terminate") continue;
        EXPECT_FALSE(busy.contains(machine));
        billed += std::max(now - launched.at(machine), 60.0);
    }
    EXPECT_NEAR(billed / 3600, run.figure("cost"), 1e-5);
    EXPECT_EQ(done, (std::set<std::int64_t>{0, 1, 2, 3, 4, 5, 6, 7, 8}));
    EXPECT_GT(run.figure("restarted"), 0);
}

TEST(Events, NumberATracesTasksByItsRowsAndOverwriteNoInput) {
    const TempFolder folder;
    const std::string trace = folder.write("work.csv", "arrival_s,duration_s,count,CPU\n500,5,2,1\n0,5,1,1\n");
    const std::string scenario = eight_cpus + "workloads.w = { kind = 'trace', file = '" + trace + "' }\n";
    std::vector<std::int64_t> started;
    for (const Value& event : simulate(scenario).events) {
        if (event["event"].text() == "start") started.push_back(event["task"].integer());
    }
    EXPECT_THAT(started, ::testing::ElementsAre(2, 0, 1));

    const Finished refused =
        run_trimtab({"simulate", folder.write("s.toml", "providers.c.plugin = 'sim'\n" + scenario), "--events", trace});
    EXPECT_EQ(refused.status, 2);
    EXPECT_THAT(host::read_file(trace, 1), ::testing::StartsWith("arrival_s"));
}

TEST(Placement, ThePolicyPlacesOnlyWorkThatAsksTrimtab) {
    const auto machines_used = [](const std::string& policy, const std::string& placement) {
        const Simulated run = simulate(
            no_strategies + "policy.plugin = '" + policy + "'\n" + eight_cpus +
            "workloads.fill = { resources = { CPU = 8 }, count = 4, duration_s = 10 }\n"
            "workloads.w = { resources = { CPU = 1 }, count = 4, start_s = 200, duration_s = 10, placement = '" +
            placement + "' }");
        EXPECT_EQ(run.outcome["placement"].text(), placement == "ray" ? "ray" : "both");
        std::set<std::string> machines;
        for (const Value& event : run.events) {
            if (event["workload"].text() == "w") machines.insert(event["machine"].text());
        }
        return machines.size();
    };
    EXPECT_EQ(machines_used("spread", "trimtab"), 4);
    EXPECT_EQ(machines_used("spread", "ray"), machines_used("hybrid", "ray"));
    EXPECT_LT(machines_used("spread", "ray"), 4);
}

}  // namespace
}  // namespace trimtab::test
