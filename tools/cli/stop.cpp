#include <fmt/core.h>

#include "host/base/json.hpp"
#include "host/daemon/state_lock.hpp"
#include "tools/cli/command.hpp"
#include "tools/cli/daemon_address.hpp"
#include "tools/shadow/shadow_config.hpp"

namespace trimtab::tools {
namespace {

int stop(const Arguments& arguments) {
    Config config = read_daemon_address(arguments.text("config"));
    if (arguments.has("shadow")) config = as_shadow(config);
    require_state_dir(config);
    const std::optional<pid_t> stopped = stop_holder_of(config.state_dir);
    // A mistake in the file may be why there seemed to be none.
    if (!stopped) read_config(arguments.text("config"));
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
    return {"stop",
            "End the running autoscaler, if there is one, and leave the cluster as it is",
            {config_option(), {.name = "shadow", .help = "end the shadow run instead"}},
            stop};
}

}  // namespace trimtab::tools
