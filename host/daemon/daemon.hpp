#pragma once

#include <functional>

#include "host/daemon/addon.hpp"
#include "host/daemon/plugin_instances.hpp"

namespace trimtab::host {

/// A run whose add-ons keep it from changing anything. It has no journal on disk.
struct DryRun {
    std::string name;                         ///< for the log
    std::function<Config(Config)> configure;  ///< keeps it out of the way of a real run
};

struct RunOptions {
    using Paths = std::vector<std::filesystem::path>;

    std::filesystem::path config_file;
    std::function<Config()> built_in;                ///< for a run without a file
    std::function<Paths(const Paths&)> plugin_path;  ///< from `plugin_dirs` to all that are searched
    PlannerFactory planner;
    std::vector<AddonFactory> addons;  ///< the first is nearest to the connector
    std::optional<DryRun> dry_run;
    bool outlive_errors = false;  ///< nobody would start it again, so it keeps trying
    /// From the command line, and empty if not given. Each outranks the file until its key there is edited.
    std::string log_level;
    std::string log_format;
};

/// Merges the node types that providers supply as this configuration says.
ControlLoop::Merge merger_of(const Config& config);

/// Autoscales until SIGTERM or SIGINT, and leaves the cluster running. Call it before any thread has been started or
/// any file opened. After a plugin's fault, the program is run again in the same process, and has to come back here.
void run_daemon(const RunOptions& options);

}  // namespace trimtab::host
