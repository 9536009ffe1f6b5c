// A mistake in a scenario is refused with its file, line and key.
#include "tests/unit/simulation/scenario_runs.hpp"

namespace trimtab::host {
namespace {

using testing::ContainsRegex;

/// The mistake starts on line 4.
std::string refusal_of(const std::string& mistake) {
    const test::TempFolder folder;
    const std::string sound =
        "node_types.box.resources.CPU = 4\nproviders.cloud.plugin = 'sim'\n"
        "workloads.sound = { resources = { CPU = 1 }, duration_s = 1 }\n";
    folder.write("t.csv", "arrival_s,duration_s,CPU\n0,1,1\n");
    const test::Finished finished = test::run_trimtab({"simulate", folder.write("s.toml", sound + mistake)});
    EXPECT_EQ(finished.status, 2) << mistake;
    EXPECT_EQ(finished.out, "");
    return finished.err;
}

/// `table` takes one line, in which `@` stands for the key and its value.
void expect_refused(const std::string& table, const std::vector<std::string>& keys,
                    const std::vector<std::string>& values = {"-1", "nan", "inf", "1e300", "'soon'"}) {
    for (const std::string& key : keys) {
        for (const std::string& value : values) {
            std::string line = table;
            line.replace(line.find('@'), 1, std::string(key).append(" = ").append(value));
            EXPECT_THAT(refusal_of(line), ContainsRegex("s.toml:4: [^ ]*" + key)) << line;
        }
    }
}

const std::vector<std::string> not_amounts{"-1", "nan", "inf", "'soon'"};

TEST(BadScenario, Start) {
    expect_refused("simulation.@", {"start"},
                   {"1700000000", "''", "'monday'", "08:00:00", "'2026-02-30'", "'2026-03-27T25:00'", "'27.03.2026'",
                    "'2026-03-27 08:00 CET'", "1970-01-01", "9999-01-01"});
}

TEST(BadScenario, SimulationKeys) {
    expect_refused("simulation.@", {"seed", "seeds", "duration_s", "report_period_s", "report_delay_s", "cold_start_s",
                                    "overload_above", "overload_slowdown", "paced", "head_resources"});
    expect_refused("simulation.@", {"seeds", "report_period_s", "overload_slowdown", "description", "base_name"},
                   {"0"});
}

TEST(BadScenario, WorkloadKeys) {
    const std::string actors = "workloads.w = { kind = 'actors', resources = { CPU = 1 }, ";
    expect_refused(actors + "@ }", {"count", "duration_s", "start_s", "over_s", "bursts", "selectors"});
    expect_refused(actors + "@ }", {"duration_s"}, {"[]", "[9, 1]", "[1, 2, 3]", "[1, nan]"});
    expect_refused(actors + "@ }", {"count", "bursts"}, {"1.5", "9223372036854775807"});
    expect_refused(actors + "bursts = 2, @ }", {"every_s"});
    expect_refused(actors + "over_s = 9, @ }", {"per_hour"});
    expect_refused(actors + "over_s = 9, per_hour = 1, @ }", {"cycle_s", "peak_s"});
    expect_refused("workloads.w = { kind = 'actors', resources = { @ } }", {"CPU"});
    expect_refused("workloads.w = { kind = 'gangs', @ }", {"strategy", "bundles"}, {"'soon'", "[]"});
    expect_refused("workloads.w = { kind = 'gangs', bundles = [{ resources = { CPU = 1 }, @ }] }", {"count"},
                   {"0", "1000000000"});
}

TEST(BadScenario, TraceKeys) {
    const std::string trace = "workloads.w = { kind = 'trace', file = 't.csv', @ }";
    expect_refused(trace, {"start_s", "time_scale", "ignore", "decimal_mark", "keep_unscheduled"});
    expect_refused(trace, {"from_s", "until_s"}, not_amounts);
}

// Each of these loads the plugins, so only the first key of a kind meets every value.
TEST(BadScenario, CloudKeys) {
    expect_refused("providers.cloud.@", {"boot_s"});
    expect_refused(
        "providers.cloud.@",
        {"boot_jitter_s", "call_s", "partial_grants", "calls_per_s", "call_burst", "capacity", "quotas", "preemptions"},
        {"1e300"});
    expect_refused("node_types.box.launch.@", {"boot_s"}, not_amounts);
    expect_refused("providers.cloud.capacity = [{ @ }]", {"types", "from_s", "until_s", "hosts", "error"}, {"-1"});
    expect_refused("providers.cloud.quotas = [{ @ }]", {"vcpus"}, {"nan"});
    expect_refused("providers.cloud.preemptions = [{ @ }]", {"per_hour", "at_s"}, {"inf"});
    expect_refused("providers.cloud.preemptions = [{ at_s = 1, @ }]", {"notice_s", "hosts"}, {"-1"});
    expect_refused("changes = [{ @ }]", {"at_s"});
}

TEST(BadScenario, TheMessageSaysWhatWouldBeRight) {
    const std::string actors = "[workloads.w]\nkind = 'actors'\nresources = { CPU = 1 }\n";
    const std::vector<std::pair<std::string, std::string>> cases{
        {actors + "strat_s = 5", ":7: .*start_s"},
        {actors + "count = 20000000", ":4: .*at most 20000000 tasks"},
        {actors + "count = 20000\nbursts = 20000\nevery_s = 1", ":4: .*at most 20000000 tasks"},
        {actors + "per_hour = 1e9\nover_s = 3600", ":7: .*at most 20000000 tasks"},
        {actors + "bursts = 1000\nevery_s = 86400", ":8: .*366 days"},
        {actors + "every_s = 5", ":7: .*needs `bursts`"},
        {actors + "per_hour = 5", ":4: .*over_s"},
        {"[workloads.w]\nkind = 'jobs'", ":5: .*kind.*gangs"},
        {"[simulaton]", ":4: .*simulation"},
        {"[cluster]\nplugin = 'elsewhere'", ":5: .*must be \"sim\""},
        {"[[providers.cloud.capacity]]\nhost = 1", ":5: .*hosts"},
        {"[[providers.cloud.capacity]]\nerror = 'boom'", ":5: .*capacity, quota"},
        {"[[providers.cloud.capacity]]\ntypes = ['bax']", ":5: .*no node type \"bax\""},
        {"[[providers.cloud.capacity]]\nfrom_s = 9\nuntil_s = 1", ":6: .*later than from_s"},
        {"node_types.box.min_workers = 1000000000\nreconciler.batch_size = 10000\nproviders.cloud.call_s = 100",
         ".*at most 20000 machines"},
    };
    for (const auto& [mistake, message] : cases) EXPECT_THAT(refusal_of(mistake), ContainsRegex("s.toml" + message));
}

}  // namespace
}  // namespace trimtab::host
