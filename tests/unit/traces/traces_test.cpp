// CSV traces and recordings, read as a scenario's workloads.
#include <fmt/format.h>
#include <gmock/gmock.h>
#include <sys/resource.h>

#include <csignal>
#include <random>

#include "host/base/file.hpp"
#include "host/base/json.hpp"
#include "host/base/toml.hpp"
#include "host/model/describe.hpp"
#include "tests/support/support.hpp"
#include "tools/simulator/workload.hpp"
#include "tools/traces/recording.hpp"

namespace trimtab::tools {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Traces : public testing::Test {
protected:
    std::vector<Arrival> replay(const std::string& kind, const std::string& path, const std::string& keys = "") {
        const std::string toml = fmt::format("[w]\nkind = '{}'\nfile = '{}'\n{}", kind, path, keys);
        const Arrivals next = read_workload(read_toml(folder.write("s.toml", toml)).entries().at(0)).open(1);
        std::vector<Arrival> arrivals;
        while (const auto arrival = next()) arrivals.push_back(*arrival);
        return arrivals;
    }

    static std::vector<std::string> describe_jobs(const std::vector<Arrival>& arrivals) {
        std::vector<std::string> lines;
        for (const auto& [time, work, duration, number] : arrivals) {
            std::string what = work->kind == Work::Kind::actor ? " actor" : "";
            if (work->kind != Work::Kind::gang) what += " " + describe(work->request.resources);
            for (const Selector& selector : work->request.selectors) what += " " + describe(selector);
            for (const Demand& row : work->bundles) what += fmt::format(" {}x{}", row.count, describe(row.request));
            lines.push_back(fmt::format("{:g}+{:g}{}", time, duration, what));
        }
        return lines;
    }

    std::vector<std::string> csv(const std::string& text, const std::string& keys = "") {
        return describe_jobs(replay("trace", folder.write("t.csv", text), keys));
    }

    std::string csv_error(const std::string& text, const std::string& keys = "") {
        return test::error_of([&] { csv(text, keys); });
    }

    test::TempFolder folder;
};

const std::string head = "arrival_s,duration_s,CPU\n";

TEST_F(Traces, OwnColumnsGiveTasksActorsAndGangsInOrderOfTime) {
    EXPECT_THAT(csv("name,arrival,duration,count,kind,CPU,memory,seats,selector\n"
                    "c,30,5,3,Gang,4\n"
                    "\"a, \"\"first\"\"\",0,60,2,,0.5,1GiB,,\n"
                    "b,10,20,,actor,,,2,zone=a|b & market != spot\n"),
                ElementsAre("0+60 {CPU: 0.5, memory: 1GiB}", "0+60 {CPU: 0.5, memory: 1GiB}",
                            "10+20 actor {seats: 2} market not in (spot), zone in (a, b)", "30+5 3x{CPU: 4}"));
}

TEST_F(Traces, FilesAsPeopleSaveThemReadAlike) {
    for (const char* text :
         {"\xEF\xBB\xBF"
          "arrival_s,duration_s,CPU\r\n1.5,20,0.25\r\n",
          "Last \"week\"; all\n\n Arrival (s) ;DURATION; cpu ;\n;;\n1,5;20;0,25;\n;;\n",
          "sep=\t\rarrival\tduration\tCPU\r1.5\t2e1\t0.25", ",arrival,duration,CPU\n0,\"1,5\",\"20\",\"0,25\""}) {
        EXPECT_THAT(csv(text), ElementsAre("1.5+20 {CPU: 0.25}")) << text;
    }
}

TEST_F(Traces, ANumberThatCouldMeanTwoThingsIsNotGuessed) {
    const std::string text = "arrival;duration;CPU\n0;1,500;1\n";
    EXPECT_THAT(csv_error(text), HasSubstr("t.csv:2: duration_s: \"1,500\" is ambiguous"));
    EXPECT_THAT(csv(text, "decimal_mark = ','"), ElementsAre("0+1.5 {CPU: 1}"));
    EXPECT_THAT(csv_error(head + "0.5,\"1,500\",1\n"), HasSubstr("does not use this file's decimal mark"));
}

TEST_F(Traces, ErrorsNameFileLineAndColumn) {
    for (const auto& [text, message] : std::map<std::string, std::string>{
             {head + "\n0,1:30,1\n", "t.csv:3: duration_s: must be a number of seconds, not \"1:30\""},
             {head + "0,,1\n", "t.csv:2: duration_s: the cell is empty"},
             {head + "0,nan,1\n", "t.csv:2: duration_s: must be a finite"},
             {head + "0,1,-1\n", "t.csv:2: CPU: must not be negative"},
             {head + "0,1,0\n", "t.csv:2: the row asks for no resource"},
             {head + "0,1,0,5\n", "t.csv:2: more cells than the header's 3"},
             {head + "0,1,\"1\n2,3,4\n", "t.csv:2: a quote is never closed"},
             {head + "1700000000,1,1\n", "set from_s"},
             {head, "holds no work"},
             {"name,arrival,duration,CPU\nTotal,9,9,9\n", "t.csv:2: this looks like a row of totals"},
             {"arrival,duration,name,CPU\n0,1,\"two\nlines\",1\n0,1,b,x\n", "t.csv:4: CPU:"},
             {"arrival,duration,user\n0,1,ann\n", "list it in `ignore`"},
             {"arrival,duration,cpu,CPU\n", "t.csv:1: the column \"CPU\" is given twice"},
             {"arrival,duration,CPU,selector\n0,1,1,zone\n", "t.csv:2: selector: expected"},
             {"arrival,duration,CPU,count\n0,1,1,1e9\n", "more than 20000000 tasks"},
             {"start,length\n0,1\n", "no header"},
             {"name,cpu_milli,memory_mib,num_gpu,gpu_milli\na,1,1,0,0\n", "lacks creation_time"}}) {
        EXPECT_THAT(csv_error(text), HasSubstr(message));
    }
    EXPECT_THAT(csv("arrival,duration,CPU,User\n0,1,1,ann\n", "ignore = ['user']"), ElementsAre("0+1 {CPU: 1}"));
}

TEST_F(Traces, AWindowCutsWorkAtItsEdgesAndScalesIt) {
    EXPECT_THAT(csv(head + "0,100,1\n50,70,2\n150,500,3\n200,1,4\n",
                    "from_s = 100\nuntil_s = 200\ntime_scale = 0.5\nstart_s = 7"),
                ElementsAre("7+10 {CPU: 2}", "32+25 {CPU: 3}"));
}

TEST_F(Traces, OpenbPodsRunFromSchedulingToDeletion) {
    const std::string pods =
        "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos,creation_time,deletion_time,scheduled_time\n"
        "shared,1500,1024,1,250,X|Y,LS,10,100,40\n"
        "unended,8000,0,2,1000,,BE,20,,30\n"
        "unscheduled,1000,0,0,0,,BE,50,500,\n";
    EXPECT_THAT(csv(pods, "gpu_label = 'model'"),
                ElementsAre("10+60 {CPU: 1.5, GPU: 0.25, memory: 1GiB} model in (X, Y)", "20+470 {CPU: 8, GPU: 2}"));
    EXPECT_EQ(csv(pods, "keep_unscheduled = true").back(), "50+450 {CPU: 1}");
}

Value simulated(const std::string& scenario) {
    const test::Finished finished = test::run_trimtab({"simulate", scenario, "--format", "json"});
    EXPECT_EQ(finished.status, 0) << finished.err;
    return parse_json(finished.out, "output").value();
}

TEST_F(Traces, TheExampleRunsToItsEnd) {
    EXPECT_EQ(simulated(test::source_path("examples/scenarios/replay.toml"))["completed"].integer(), 44);
}

TEST_F(Traces, TheRealOpenbListRunsToItsEnd) {
    const char* data = std::getenv("TRIMTAB_TEST_DATA");
    if (data == nullptr) GTEST_SKIP() << "TRIMTAB_TEST_DATA is not set";
    const std::string scenario = fmt::format(R"(
simulation = {{ report_period_s = 10 }}
providers.cloud = {{ plugin = "sim" }}
node_types.big = {{ resources = {{ CPU = 128, GPU = 8, memory = "768GiB" }} }}
workloads.pods = {{ kind = "trace", file = '{}/openb/openb_pod_list_default.csv', time_scale = 0.0002 }}
)",
                                             std::filesystem::absolute(data).native());
    EXPECT_EQ(simulated(folder.write("openb.toml", scenario))["completed"].integer(), 8152 - 897);
}

struct ShownCluster : Cluster {
    Observation observe(Seconds /*timeout*/) override { return shown; }
    void drain(const Drain& /*drain*/) override {}

    Observation shown{.report_period = 1};
};

Request cpus(Amount count) {
    return {{{"CPU", count * one}}};
}

Member node(const std::string& id, Amount busy_cpus) {
    return {.id = id, .total = cpus(8).resources, .available = cpus(8 - busy_cpus).resources};
}

class Recordings : public Traces {
protected:
    Recordings() { restart(); }

    void restart() {
        recorder.reset();
        recorder = record(cluster, file, [this] { return now; });
    }

    void show(Seconds time, std::vector<Demand> demand, std::vector<Member> members) {
        now = 1e9 + time;
        cluster.shown.demand = std::move(demand);
        cluster.shown.members = std::move(members);
        EXPECT_EQ(recorder->observe(1), cluster.shown);
    }

    std::vector<std::string> replayed_jobs() { return describe_jobs(replay("recording", file)); }

    std::string file = folder.path() / "r.jsonl";
    ShownCluster cluster;
    Seconds now = 0;
    std::unique_ptr<Cluster> recorder;
};

TEST_F(Recordings, WorkArrivesWhenItQueuesAndLastsAsLongAsItsUsage) {
    Request picky = cpus(8);
    picky.selectors = {Selector{Term{"zone", {"a"}}}};
    show(0, {}, {});
    show(10, {{picky, 2}}, {});
    show(50, {{picky, 2}}, {node("a", 8)});
    show(51, {{picky, 1}}, {node("a", 8)});  // the queue's report is late
    show(80, {}, {node("a", 8)});            // the second took the place of the first
    show(100, {}, {node("a", 0)});
    show(110, {}, {node("a", 2)});  // these never waited
    show(115, {{cpus(64), 1}}, {});
    EXPECT_THAT(replayed_jobs(), ElementsAre("10+30 {CPU: 8} zone in (a)", "10+20 {CPU: 8} zone in (a)",
                                             "110+5 {CPU: 1}", "110+5 {CPU: 1}", "115+60 {CPU: 64}"));
}

TEST_F(Recordings, AnActorThatWaitedIsReplayedAsOne) {
    show(0, {}, {});
    cluster.shown.tasks = {1};
    show(10, {{cpus(4), 2}}, {});
    cluster.shown.tasks = {};
    show(50, {}, {node("a", 8)});
    show(80, {}, {node("a", 0)});
    EXPECT_THAT(replayed_jobs(), ElementsAre("10+30 actor {CPU: 4}", "10+30 {CPU: 4}"));
}

TEST_F(Recordings, AGangStaysWholeAndNothingPrivateIsKept) {
    cluster.shown.join = {"private", {{"A", "private"}}, {{"TOKEN", "private"}}};
    cluster.shown.gangs = {{.id = "g", .strategy = Strategy::strict_spread, .bundles = {{cpus(4), 2}}}};
    show(0, {}, {});
    cluster.shown.gangs = {};
    Member first = node("a", 4);
    first.address = "private";
    for (const std::string& name : {"CPU_group_0_" + std::string(36, 'e'), std::string("node:private")}) {
        first.total[name] = one;
    }
    show(40, {}, {first, node("b", 4)});
    show(100, {}, {});
    EXPECT_THAT(replayed_jobs(), ElementsAre("0+60 2x{CPU: 4}"));
    EXPECT_EQ(replay("recording", file).at(0).work->strategy, Strategy::strict_spread);
    EXPECT_THAT(read_file(file, 1), testing::Not(HasSubstr("private")));
}

TEST_F(Recordings, AQuietMonthAddsLittleAndAKillLosesLittleOfIt) {
    constexpr int month = 30 * 86'400;
    for (int time = 0; time <= month; time += 600) show(time, {}, {node("a", 1)});
    EXPECT_LT(std::filesystem::file_size(file), 5'000);
    EXPECT_NEAR(replay("recording", file).at(0).duration, month, month * 0.05);
}

TEST_F(Recordings, ARestartAppendsEvenAfterALineWasCutShort) {
    show(0, {}, {node("a", 1), node("b", 1)});
    show(20, {}, {node("a", 1), node("b", 1)});
    show(21, {}, {});
    std::filesystem::resize_file(file, std::filesystem::file_size(file) - 9);
    EXPECT_THAT(replayed_jobs(), ElementsAre("0+20 {CPU: 1}", "0+20 {CPU: 1}"));
    restart();
    show(5000, {}, {node("a", 1)});
    show(5010, {}, {});
    EXPECT_THAT(replayed_jobs(), ElementsAre("0+30 {CPU: 1}", "0+20 {CPU: 1}"));
}

TEST_F(Recordings, OtherFilesAreNeitherOverwrittenNorReplayed) {
    const auto open_error = [&](const std::string& path) { return test::error_of([&] { record(cluster, path, {}); }); };
    EXPECT_THAT(open_error(folder.write("notes.txt", "keep me")), HasSubstr("something other than a recording"));
    EXPECT_THAT(open_error(file), HasSubstr("another run is writing"));
    for (const auto& [text, message] : std::map<std::string, std::string>{
             {"", "nothing has been recorded"},
             {"{\"nodes\":[]}\n", "x:1: this is not a recording"},
             {"{\"trimtab_recording\":2}\n", "reads version 1, not 2"},
             {"{\"trimtab_recording\":1}\n{\"time_s\":5}\n{\"time_s\":4}\n", "x:3: time_s: must not be before"},
             {"{\"trimtab_recording\":1}\n{\"ti\n{\"time_s\":4}\n", "x:2: not JSON"}}) {
        const std::string path = folder.write("x", text);
        EXPECT_THAT(test::error_of([&] { replay("recording", path); }), HasSubstr(message));
    }
}

TEST_F(Recordings, AFailedWriteEndsTheRecordingAndNothingElse) {
    show(0, {}, {node("a", 1)});
    show(10, {}, {});
    rlimit usual{};
    getrlimit(RLIMIT_FSIZE, &usual);
    const rlimit tight{std::filesystem::file_size(file) + 5, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &tight);
    show(20, {}, {node("a", 2)});
    setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);
    show(30, {}, {node("a", 3)});
    EXPECT_THAT(replayed_jobs(), ElementsAre("0+10 {CPU: 1}"));
}

/// What the work would ask of a cluster on which nothing has to wait.
struct Load {
    double cpu_seconds = 0;
    double peak_cpus = 0;

    explicit Load(const std::vector<Arrival>& arrivals) {
        std::map<Seconds, double> steps;
        for (const auto& [time, work, duration, number] : arrivals) {
            const double size = to_units(amount_of(work->request.resources, "CPU"));
            cpu_seconds += size * duration;
            steps[time] += size;
            steps[time + duration] -= size;
        }
        double level = 0;
        for (const auto& [time, step] : steps) peak_cpus = std::max(peak_cpus, level += step);
    }
};

/// Bursts of one-CPU and four-CPU tasks on six nodes that are often full, with the queue reported a second late.
TEST_F(Recordings, TheRoundTripKeepsResourceHoursAndPeakDemand) {
    std::mt19937 random(1);
    std::vector<Arrival> truth;
    std::vector<Arrival> waiting;
    std::multimap<Seconds, std::pair<std::size_t, Amount>> running;
    std::vector<Member> members;
    for (const char* id : {"a", "b", "c", "d", "e", "f"}) members.push_back(node(id, 0));
    std::vector<Demand> reported;
    for (int second = 0; second < 1500 || !running.empty(); ++second) {
        const Seconds time = second;
        for (int burst = second < 1500 && second % 150 == 0 ? 20 + int(random() % 80) : 0; burst > 0; --burst) {
            const auto work = std::make_shared<Work>(Work{.request = cpus(random() % 4 == 0 ? 4 : 1)});
            waiting.push_back(truth.emplace_back(Arrival{time, work, 10.0 + double(random() % 50)}));
        }
        for (; !running.empty() && running.begin()->first <= time; running.erase(running.begin())) {
            members[running.begin()->second.first].available["CPU"] += running.begin()->second.second;
        }
        std::erase_if(waiting, [&](const Arrival& task) {
            const Amount size = task.work->request.resources.at("CPU");
            for (std::size_t index = 0; index < members.size(); ++index) {
                if (members[index].available["CPU"] < size) continue;
                members[index].available["CPU"] -= size;
                running.insert({time + task.duration, {index, size}});
                return true;
            }
            return false;
        });
        show(time, std::exchange(reported, {}), members);
        for (const Arrival& task : waiting) reported.push_back({task.work->request});
    }
    const std::vector<Arrival> inferred = replay("recording", file);
    const Load was(truth);
    const Load is(inferred);
    EXPECT_NEAR(is.cpu_seconds, was.cpu_seconds, was.cpu_seconds * 0.001);
    // One shape taking the place of another leaves usage as it was, so the peak comes out low.
    EXPECT_NEAR(is.peak_cpus, was.peak_cpus, was.peak_cpus * 0.25);
    EXPECT_NEAR(double(inferred.size()), double(truth.size()), double(truth.size()) * 0.05);
}

}  // namespace
}  // namespace trimtab::tools
