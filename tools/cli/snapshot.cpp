#include <spdlog/spdlog.h>

#include "host/base/timing.hpp"
#include "host/config/plugin_specs.hpp"
#include "host/reconciling/snapshot_of.hpp"
#include "planner/formats/snapshot_json.hpp"
#include "tools/cli/command.hpp"

namespace trimtab::tools {
namespace {

int snapshot(const Arguments& arguments) {
    const Config config = read_config(arguments.text("config"));
    if (!config.cluster) config.source.fail("a snapshot needs a [cluster] table");
    PluginRegistry registry(arguments.plugin_path(config.plugin_dirs));
    const PluginSpecs specs = specs_of(config, registry, Scope::cluster);
    const auto cluster = configure_cluster(config, *specs.cluster, {.now = clock_now});

    std::vector<std::string> warnings;
    const Snapshot seen = snapshot_of(cluster->observe(config.reconciler.cluster_timeout), config.rules, &warnings);
    for (const std::string& warning : warnings) spdlog::warn("{}", warning);
    fmt::print("{}", snapshot_json(seen, config.rules));
    return 0;
}

}  // namespace

Command snapshot_command() {
    return {
        "snapshot", "Print a live cluster as JSON for plan and place, changing nothing", {config_option()}, snapshot};
}

}  // namespace trimtab::tools
