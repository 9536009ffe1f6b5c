#include <gmock/gmock.h>

#include "host/base/json.hpp"
#include "tests/support/support.hpp"

namespace trimtab::host {
namespace {

using test::Finished;
using test::run_trimtab;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

class Commands : public testing::Test {
protected:
    std::string install(const std::string& name, const std::string& subfolder = "plugins") {
        const std::filesystem::path directory = folder.path() / subfolder;
        create_directories(directory);
        copy(std::filesystem::path(test::build_path("tests/unit/host/fixtures/" + name + ".so")), directory);
        return directory;
    }

    static Value json_of(const Finished& run) {
        EXPECT_EQ(run.status, 0) << run.err;
        return parse_json(run.out, "output").value();
    }

    test::TempFolder folder;
};

TEST_F(Commands, HelpAndVersionNeedNoOtherOption) {
    EXPECT_THAT(run_trimtab({"--help"}).out, HasSubstr("  plugins "));
    EXPECT_THAT(run_trimtab({"--version"}).out, StartsWith("trimtab "));
    const Finished help = run_trimtab({"plan", "-h"});
    EXPECT_EQ(help.status, 0);
    EXPECT_THAT(help.out, StartsWith("Usage: trimtab plan --config FILE --snapshot FILE"));
    EXPECT_EQ(run_trimtab({"help", "plan"}).out, help.out);
}

TEST_F(Commands, ABadCommandLineIsExitTwo) {
    const std::vector<std::pair<std::vector<std::string>, std::string>> cases{
        {{}, "Usage: trimtab COMMAND"},
        {{"paln"}, R"(unknown command "paln"; the nearest is "plan")"},
        {{"check"}, "--config FILE is required"},
        {{"check", "--confg=a"}, R"(the nearest is "--config")"},
        {{"check", "--config"}, "--config"},
        {{"check", "--config", "a", "--config", "b"}, "given twice"},
        {{"check", "extra"}, "an argument too many"},
        {{"check", "--config", "absent.toml"}, "absent.toml: No such file"},
        {{"check", "--config", folder.path()}, "Is a directory"},
        {{"plugins", "--format", "yaml"}, "table, json"},
        {{"--log-level", "loud", "plugins"}, "--log-level"}};
    for (const auto& [words, message] : cases) {
        const Finished run = run_trimtab(words);
        EXPECT_EQ(run.status, 2) << message;
        EXPECT_EQ(run.out, "");
        EXPECT_THAT(run.err, HasSubstr(message));
    }
}

TEST_F(Commands, LogsGoToStandardErrorAtTheChosenLevel) {
    const std::string config = folder.write("t.toml", "");
    EXPECT_EQ(run_trimtab({"check", "--config", config}).err, "");
    EXPECT_THAT(run_trimtab({"--log-level", "debug", "check", "--config", config}).err, HasSubstr("hybrid.so"));
    EXPECT_THAT(run_trimtab({"check", "--config", config, "--log-level=debug"}).err, HasSubstr("hybrid.so"));
}

TEST_F(Commands, CheckNamesLikelyMistakes) {
    struct Case {
        std::string text;
        int status;
        std::string message;
    };
    const std::string type = "\n[node_types.a]\nresources = { CPU = 4, GPU = 1, Seats = 1 }\n";
    const std::vector<Case> cases{
        {"limits.resources.gpu = 4" + type, 2, R"(:1: limits.resources.gpu: unknown resource "gpu")"},
        {"limits.resources.seats = 4" + type, 2, R"(the nearest is "Seats")"},
        {"limits.resources.GPUs = 4" + type, 0, R"(the nearest is "GPU")"},
        {"headroom = [{ resources.cpu = 1 }]", 0, R"(a custom resource, not "CPU")"},
        {type + "leader_resources.Gpu = 1", 0, R"(a custom resource, not "GPU")"},
        {"\nnode_types.a.resources.CPUs = 2", 0,
         R"(:2: node_types.a.resources.CPUs: this is a custom resource, not "CPU")"},
        {"node_types.a.resources.num_gpus = 2", 0, R"(not "GPU")"},
        {"node_types.a.resources.Memory = 2", 0, R"(not "memory")"},
        {"node_types.a.resources.memroy = 2", 0, R"(not "memory")"},
        {"node_types.a.resources = { CPU = 2, cores = 1, VPU = 1, s = 1, num_ = 1, GPU_memory = 1 }", 0, ""},
        {type + "[node_types.b]\nresources.CPU = 1\nprice = 1", 0, R"(:2: node_types.a: no "price", though "b" has)"},
        {type + "max_workers = 0\n[node_types.b]\nresources.CPU = 1\nprice = 1", 0, ""},
        {"[providers.p]\nplugin = 'local'\nray = 'no-such-ray'", 0,
         R"(:3: providers.p.ray: there is no program "no-such-ray" on PATH)"},
        {"[providers.p]\nplugin = 'local'\nray = './t.toml'", 0, ":3: providers.p.ray: there is no program"},
        {"[providers.p]\nplugin = 'local'\nray = 'sh'", 0, ""},
        {type + "[[strategies]]\nplugin = 'schedule'\nwindows = [{ node_type = 'A' }]", 0,
         R"(:6: strategies[0].windows[0].node_type: unknown node type "A"; the nearest is "a")"},
        {type + "[[strategies]]\nplugin = 'schedule'\nwindows = [{ node_type = 'a' }]", 0, ""},
        {"[[strategies]]\nplugin = 'schedule'\nwindows = [{ resources.gpus = 1 }]", 0, R"(not "GPU")"},
        {"node_types.a.resources.memory = 32", 0, "this is 32 bytes"},
        {type + "hosts = 4\nmax_workers = 3", 0, "node_types.a.hosts: no slice fits"},
        {"max_workers = 3" + type + "hosts = 4", 0, "node_types.a.hosts: no slice fits"},
        {type + "hosts = 2\nmin_workers = 3\nmax_workers = 3", 0, "only 2 hosts in whole slices"},
        {"policy.plugn = 'hybrid'", 2, R"(the nearest is "plugin")"},
        {"policy = 'hybrid'", 2, "write [policy]"},
        {"scorers = ['cost']", 2, "write [[scorers]]"},
        {"[scorers]\nplugin = 'cost'", 2, "write [[scorers]]"},
        {"policy.top_k_absolute = 2.5", 2, "must be a whole number"},
        {"policy.top_k_absolute = 2.0", 0, ""},
        {"limits.resources = { Seats = 1, TPU = 0 }" + type + "hosts = 2\nmax_workers = 0", 0, ""}};
    for (const auto& [text, status, message] : cases) {
        const Finished run = run_trimtab({"check", "--config", folder.write("t.toml", text)});
        EXPECT_EQ(run.status, status) << text;
        EXPECT_EQ(run.err.empty(), message.empty()) << run.err;
        EXPECT_THAT(run.err, HasSubstr(message));
    }
}

TEST_F(Commands, ATildeIsTheHomeFolder) {
    const std::string home = install("plain");
    for (const std::string path : {"~", "~/", "~//"}) {
        const std::string config =
            folder.write("t.toml", "providers.p.plugin = 'plain'\nplugin_dirs = ['" + path + "']");
        EXPECT_EQ(run_trimtab({"check", "--config", config}, {"HOME=" + home}).err, "") << path;
    }
}

TEST_F(Commands, ANullResourceOrLabelIsLeftOut) {
    const std::string snapshot = folder.write("s.json", R"({"demand": [{"resources": {"CPU": 1, "GPU": null}}],
        "nodes": [{"id": "n", "total": {"CPU": 1, "GPU": null}, "labels": {"zone": null}}]})");
    const Value plan = json_of(
        run_trimtab({"plan", "--config", folder.write("t.toml", ""), "--snapshot", snapshot, "--format", "json"}));
    EXPECT_EQ(plan["reuse"].items().at(0)["node"].text(), "n");
}

TEST_F(Commands, PluginsListsWhatLoadsAndWhatDoesNot) {
    install("throws");
    const std::string directory = install("echo");
    const Finished run = run_trimtab({"plugins", "--plugin-dir", directory, "--format", "json"});
    const Value listing = json_of(run);
    std::map<std::string, std::string> files;
    for (const Value& plugin : listing["plugins"].items()) {
        files[plugin["kind"].text() + " " + plugin["name"].text()] = plugin["file"].text();
    }
    EXPECT_EQ(files["provider echo"], directory + "/echo.so");
    EXPECT_THAT(files["policy hybrid"], HasSubstr("lib/trimtab/plugins/hybrid.so"));
    EXPECT_EQ(listing["refused"].items().at(0)["file"].text(), directory + "/throws.so");

    const Finished table = run_trimtab({"plugins", "--plugin-dir", directory});
    EXPECT_THAT(table.out, AllOf(HasSubstr("number, between 0 and 1, default 1"), HasSubstr("no licence file")));
    EXPECT_THAT(run.out + table.out, Not(HasSubstr("hunter2")));
}

TEST_F(Commands, DirectoriesAreSearchedInOrder) {
    const std::string config = folder.write("t.toml", "plugin_dirs = ['configured']\nproviders.p.plugin = 'plain'");
    const std::string root = folder.path();
    const std::string path = "TRIMTAB_PLUGIN_PATH=" + root + "/absent::" + root + "/listed";
    for (const std::string subfolder : {"data/trimtab/plugins", "listed", "configured", "given"}) {
        const std::string directory = install("plain", subfolder);
        const Value result =
            json_of(run_trimtab({"check", "--config", config, "--plugin-dir", root + "/given", "--format", "json"},
                                {"XDG_DATA_HOME=" + root + "/data", path}));
        EXPECT_EQ(result["plugins"].items().back()["file"].text(), directory + "/plain.so");
    }
}

TEST_F(Commands, CheckAsksTheProviderWhilePlanDoesNotNeedIt) {
    const std::string config = folder.write("t.toml", R"(name = "n"
        providers.p = { plugin = "echo", region = "a" }
        node_types.cpu = { resources = { CPU = 4 }, price = 0.25, launch.Image = "bad" })");
    const Finished check = run_trimtab({"check", "--config", config, "--plugin-dir", install("echo")});
    EXPECT_EQ(check.status, 2);
    EXPECT_THAT(check.err, HasSubstr("t.toml:3: node_types.cpu.launch.Image: there is no such image"));

    const std::string snapshot =
        folder.write("s.json", R"({"demand": [{"resources": {"CPU": 1}, "count": 8}, {"resources": {"GPU": 1}}]})");
    const Value plan =
        json_of(run_trimtab({"plan", "--config", config, "--snapshot", snapshot, "--explain", "--format", "json"}));
    EXPECT_EQ(to_json_line(plan["launch"]), R"([{"count":2,"holds":[{"count":4,"demand":0}],"type":"cpu"}])");
    EXPECT_EQ(plan["unmet"].items().at(0)["demand"].integer(), 1);
    EXPECT_EQ(plan["cost_per_hour"].number(), 0.5);
    EXPECT_GT(plan["plan_seconds"].number(), 0);
    EXPECT_EQ(plan["explanation"]["bought"].items().at(0)["type"].text(), "cpu");
    EXPECT_THAT(run_trimtab({"plan", "--config", config, "--snapshot", snapshot}).out, HasSubstr("Launch 2 hosts"));
}

}  // namespace
}  // namespace trimtab::host
