#include <fmt/core.h>

#include "host/cli/command.hpp"
#include "host/config/config.hpp"
#include "host/daemon/state_lock.hpp"
#include "host/formats/json.hpp"

namespace trimtab::host {
namespace {

int stop(const Arguments& arguments) {
    const Config config = read_config(arguments.text("config"));
    if (config.state_dir.empty()) config.source.fail("there is no home directory, so state_dir has to be set");
    const std::optional<pid_t> stopped = stop_holder_of(config.state_dir);
    if (arguments.json()) {
        fmt::print("{}", to_json(Value::table({{"stopped", stopped ? Value(*stopped) : Value()}})));
    } else if (stopped) {
        fmt::print("Stopped process {}. The cluster is left running.\n", *stopped);
    } else {
        fmt::print("No Trimtab is using {}.\n", config.state_dir.string());
    }
    return 0;
}

}  // namespace

Command stop_command() {
    return {
        "stop", "End the running autoscaler, if there is one, and leave the cluster as it is", {config_option()}, stop};
}

}  // namespace trimtab::host
