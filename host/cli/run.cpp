#include "host/cli/command.hpp"
#include "host/cli/sidecar.hpp"
#include "host/daemon/daemon.hpp"

namespace trimtab::host {
namespace {

int run(const Arguments& arguments) {
    const Config config = arguments.has("config") ? read_config(arguments.text("config")) : sidecar_config();
    std::optional<std::filesystem::path> recording;
    if (arguments.has("record")) recording = arguments.text("record");
    run_daemon(config, arguments.plugin_path(config.plugin_dirs), recording);
    return 0;
}

}  // namespace

Command run_command() {
    return {
        "run",
        "Autoscale a cluster until SIGTERM or SIGINT",
        {{.name = "config", .value_name = "FILE", .help = "the configuration, in TOML; optional in a KubeRay head pod"},
         {.name = "record", .value_name = "FILE", .help = "Append demand and usage to a recording, for `simulate`"}},
        run};
}

}  // namespace trimtab::host
