#include "tools/shadow/shadow_config.hpp"

#include "host/daemon/state_lock.hpp"

namespace trimtab::tools {

Config as_shadow(Config config) {
    require_state_dir(config);
    const bool port_taken = !config.api_listen || config.api_listen->port == usual_port || is_in_use(config.state_dir);
    if (port_taken) config.api_listen = {config.api_listen ? config.api_listen->host : "127.0.0.1", shadow_port};
    // That port is the real autoscaler's.
    config.metrics_listen.reset();
    config.state_dir /= "shadow";
    return config;
}

}  // namespace trimtab::tools
