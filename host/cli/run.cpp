#include "host/cli/command.hpp"
#include "host/daemon/daemon.hpp"

namespace trimtab::host {
namespace {

int run(const Arguments& arguments) {
    const Config config = read_config(arguments.text("config"));
    run_daemon(config, arguments.plugin_path(config.plugin_dirs));
    return 0;
}

}  // namespace

Command run_command() {
    return {"run", "Autoscale a cluster until SIGTERM or SIGINT", {config_option()}, run};
}

}  // namespace trimtab::host
