// The provider `local`, through the plugin boundary, with a shell script in Ray's place.
#include <gmock/gmock.h>
#include <sys/wait.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "host/loading/adaptors.hpp"
#include "tests/support/support.hpp"
#include "tests/support/waiting.hpp"

namespace trimtab::host {
namespace {

namespace fs = std::filesystem;
using State = Machine::State;
using test::eventually;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

constexpr const char* joins = "echo Ray runtime started.; exec sleep 600";

class LocalTest : public testing::Test {
protected:
    void SetUp() override {
        // Each test gets a start lock of its own.
        setenv("TMPDIR", folder.c_str(), 1);
        ray_does(joins);
        provider = open(folder);
    }

    void TearDown() override {
        if (!provider) provider = open(folder);
        for (const Machine& machine : list()) begin_termination(machine);
        now = now + 60;
        EXPECT_TRUE(eventually([&] { return list().empty(); }));
        unsetenv("TMPDIR");
    }

    void ray_does(const std::string& script) const {
        std::ofstream(folder / "ray") << "#!/bin/sh\ncd " << folder << "\nid=$RAY_CLOUD_INSTANCE_ID\n"
                                      << "{ env; echo \"args=$*\"; grep ^Sig /proc/self/status; } >$id.seen\n"
                                      << "echo $$ >$id.pid; echo $id >>starts\n"
                                      << script << '\n';
        fs::permissions(folder / "ray", fs::perms::owner_all);
    }

    std::unique_ptr<Provider> open(const std::string& cluster, const std::string& state = "state") {
        const Value settings = Value::table({{"ray", (folder / "ray").string()}, {"max_machines", 5}});
        PluginSpec spec = test::default_plugin("provider", "local", settings);
        spec.cluster_name = cluster;
        spec.state_dir = folder / state;
        return open_provider(spec, {.now = [this] { return now; }});
    }

    Result perform(Operation operation) {
        operation.id = ++last_id;
        provider->submit(operation);
        std::optional<Result> found;
        EXPECT_TRUE(eventually([&] {
            for (const Result& result : provider->poll()) {
                if (result.id == operation.id) found = result;
            }
            return found.has_value();
        }));
        return found.value_or(Result{});
    }

    Result launch(const std::string& key, std::int64_t count) {
        const Join join{"127.0.0.1:1", {{"RAY_AUTH_MODE", "token"}}, {{"RAY_AUTH_TOKEN", "hush-hush"}}};
        return perform(
            {.kind = Operation::Kind::launch, .launch_key = key, .node_type = type, .count = count, .join = join});
    }

    std::vector<Machine> list() { return perform({.kind = Operation::Kind::list}).machines; }

    void begin_termination(const Machine& machine) {
        provider->submit({.kind = Operation::Kind::terminate, .id = ++last_id, .machine_ids = {machine.id}});
    }

    std::vector<Machine> once_all(State state) {
        std::vector<Machine> machines;
        EXPECT_TRUE(eventually([&] {
            machines = list();
            return std::ranges::all_of(machines, [&](const Machine& machine) { return machine.state == state; });
        }));
        return machines;
    }

    std::string read(const fs::path& file) const {
        return (std::ostringstream() << std::ifstream(folder / file).rdbuf()).str();
    }

    std::int64_t starts() const { return std::ranges::count(read("starts"), '\n'); }
    pid_t ray_of(const Machine& machine) const { return std::stoi(read(machine.id + ".pid")); }

    bool ends(pid_t process) const {
        return eventually([&] { return read("/proc/" + std::to_string(process) + "/cmdline").empty(); });
    }

    test::TempFolder scratch;
    fs::path folder = scratch.path();
    NodeType type{.name = "a 'b' $c", .resources = {{"CPU", 2 * one}}, .labels = {{"zone", "\"x\""}}};
    Seconds now = 0;
    std::uint64_t last_id = 0;
    std::unique_ptr<Provider> provider;
};

TEST_F(LocalTest, GivesRayItsIdentityAndKeepsSecretsOffTheCommandLine) {
    const Machine machine = launch("key", 1).machines.at(0);
    once_all(State::running);

    const std::string seen = read(machine.id + ".seen");
    EXPECT_THAT(seen, HasSubstr("RAY_NODE_TYPE_NAME=a 'b' $c\n"));
    EXPECT_THAT(seen, HasSubstr(R"(RAY_OVERRIDE_RESOURCES={"CPU":2,"GPU":0})"));
    EXPECT_THAT(seen, HasSubstr(R"(RAY_OVERRIDE_LABELS={"zone":"\"x\""})"));
    EXPECT_THAT(seen, HasSubstr("RAY_AUTH_MODE=token\n"));
    EXPECT_THAT(seen, HasSubstr("RAY_AUTH_TOKEN=hush-hush\n"));
    EXPECT_THAT(seen, HasSubstr("args=start --address=127.0.0.1:1 --block --min-worker-port=0"));
    EXPECT_THAT(seen, testing::ContainsRegex("SigIgn:\t[0-9a-f]{9}0000000"));

    const pid_t session = getsid(ray_of(machine));
    EXPECT_NE(session, getsid(0));
    EXPECT_THAT(read("/proc/" + std::to_string(session) + "/cmdline"), Not(HasSubstr("hush")));
}

TEST_F(LocalTest, StartsOneAtATimeEvenAcrossARestart) {
    ray_does(std::string("mkdir socket || exit; sleep 0.2; rmdir socket; ") + joins);
    launch("one", 2);
    provider = open(folder);
    launch("two", 2);
    EXPECT_THAT(once_all(State::running), SizeIs(4));
}

TEST_F(LocalTest, FindsItsMachinesWithoutItsStateAndRepeatsNoLaunch) {
    launch("key", 2);
    const std::vector<Machine> before = once_all(State::running);
    fs::remove_all(folder / "state");
    provider = open(folder, "elsewhere");
    EXPECT_EQ(list(), before);
    EXPECT_EQ(launch("key", 2).machines, before);

    // As after a kill in the middle of a launch of three.
    EXPECT_THAT(launch("key", 3).machines, SizeIs(3));
    once_all(State::running);
    EXPECT_EQ(starts(), 3);
}

TEST_F(LocalTest, ARepeatedLaunchDoesNotReviveAMachine) {
    const Machine machine = launch("key", 1).machines.at(0);
    once_all(State::running);
    perform({.kind = Operation::Kind::terminate, .machine_ids = {machine.id}});
    provider = open(folder);

    const Machine again = launch("key", 1).machines.at(0);
    EXPECT_EQ(again.id, machine.id);
    EXPECT_EQ(again.state, State::stopped);
    EXPECT_THAT(list(), IsEmpty());
}

TEST_F(LocalTest, LeavesOtherClustersAlone) {
    const Machine named = launch("key", 1).machines.at(0);
    provider = open("", "first");
    const Machine unnamed = launch("other", 1).machines.at(0);
    once_all(State::running);

    for (const std::string& cluster : {folder.string() + "2", std::string()}) {
        provider = open(cluster, "second");
        EXPECT_THAT(list(), IsEmpty());
        EXPECT_EQ(perform({.kind = Operation::Kind::terminate, .machine_ids = {named.id, unnamed.id}}).outcome,
                  Outcome::done);
    }
    provider = open("", "first");
    EXPECT_THAT(once_all(State::running), SizeIs(1));
    perform({.kind = Operation::Kind::terminate, .machine_ids = {unnamed.id}});
    provider = open(folder);
    EXPECT_THAT(once_all(State::running), SizeIs(1));
}

TEST_F(LocalTest, AWorkerThatDiesBeforeJoiningIsABootFailure) {
    ray_does("seq 5000; echo \"bad token $RAY_AUTH_TOKEN\" >&2; exit 3");
    launch("key", 2);
    for (const Machine& machine : once_all(State::stopped)) {
        ASSERT_TRUE(machine.failure);
        EXPECT_EQ(machine.failure->kind, FailureKind::boot);
        const std::string opening = "Ray exited with status 3: bad token *** (full output: ";
        const std::string& message = machine.failure->message;
        ASSERT_THAT(message, testing::StartsWith(opening));
        EXPECT_GT(fs::file_size(message.substr(opening.size(), message.size() - opening.size() - 1)), 20'000U);
    }
    EXPECT_EQ(starts(), 2);
    EXPECT_EQ(waitpid(-1, nullptr, WNOHANG), -1) << "a child was left unreaped";
}

TEST_F(LocalTest, AMissingExecutableIsNamed) {
    fs::remove(folder / "ray");
    launch("key", 1);
    EXPECT_THAT(once_all(State::stopped).at(0).failure.value().message, HasSubstr((folder / "ray").string()));
}

TEST_F(LocalTest, RayDoesNotOutliveItsSupervisor) {
    const Machine machine = launch("key", 1).machines.at(0);
    once_all(State::running);
    kill(getsid(ray_of(machine)), SIGKILL);
    EXPECT_FALSE(once_all(State::stopped).at(0).failure);
    EXPECT_TRUE(ends(ray_of(machine)));
}

TEST_F(LocalTest, AsksAWorkerToStopBeforeKillingIt) {
    ray_does("trap 'echo >asked' TERM; echo Ray runtime started.; while :; do sleep 0.05; done");
    const Machine machine = launch("key", 1).machines.at(0);
    once_all(State::running);

    begin_termination(machine);
    EXPECT_TRUE(eventually([&] { return fs::exists(folder / "asked"); }));
    EXPECT_THAT(provider->poll(), IsEmpty());
    EXPECT_EQ(list().at(0).state, State::terminating);

    now = 10;
    EXPECT_EQ(perform({.kind = Operation::Kind::terminate, .machine_ids = {machine.id}}).outcome, Outcome::done);
    EXPECT_THAT(list(), IsEmpty());
    EXPECT_TRUE(ends(ray_of(machine)));
}

TEST_F(LocalTest, GrantsWholeSlicesUpToItsLimit) {
    type.hosts = 2;
    type.leader_resources = {{"slice-head", one}};
    const Result result = launch("key", 6);
    EXPECT_EQ(result.outcome, Outcome::done);
    EXPECT_EQ(result.failure.value().kind, FailureKind::capacity);
    EXPECT_EQ(launch("more", 2).outcome, Outcome::failed);

    provider = open(folder);
    const std::vector<Machine> hosts = once_all(State::running);
    ASSERT_THAT(hosts, SizeIs(4));
    EXPECT_EQ(hosts[0].group, hosts[1].group);
    EXPECT_NE(hosts[1].group, hosts[2].group);
    for (std::size_t i = 0; i < hosts.size(); ++i) {
        EXPECT_EQ(hosts[i].leader, i % 2 == 0);
        EXPECT_EQ(read(hosts[i].id + ".seen").find("slice-head") != std::string::npos, hosts[i].leader);
    }
}

TEST_F(LocalTest, RefusesTotalsThatRayWould) {
    EXPECT_TRUE(provider->configure({{.name = "t", .resources = {{"memory", one + 1}}}}).consistent_list);
    try {
        provider->configure({{.name = "t", .resources = {{"GPU", one / 2}}}});
        FAIL();
    } catch (const Invalid& invalid) {
        EXPECT_EQ(invalid.key(), "node_types.t.resources.GPU");
    }
}

}  // namespace
}  // namespace trimtab::host
