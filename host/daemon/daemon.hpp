#pragma once

#include <functional>

#include "host/config/config.hpp"

namespace trimtab::host {

struct RunOptions {
    using Paths = std::vector<std::filesystem::path>;

    std::filesystem::path config_file;
    std::function<Config()> built_in;                ///< for a run without a file
    std::function<Paths(const Paths&)> plugin_path;  ///< from `plugin_dirs` to all that are searched
    std::optional<std::filesystem::path> recording;
    bool shadow = false;
    bool outlive_errors = false;  ///< nobody would start it again, so it keeps trying
    /// From the command line, and empty if not given. Each outranks the file until its key there is edited.
    std::string log_level;
    std::string log_format;
};

constexpr int usual_port = 8270;
constexpr int shadow_port = 8271;

/// Autoscales until SIGTERM or SIGINT, and leaves the cluster running. Call it before any thread has been started or
/// any file opened. After a plugin's fault, the program is run again in the same process, and has to come back here.
void run_daemon(const RunOptions& options);

/// Throws InputError if there is none.
void require_state_dir(const Config& config);

/// With the state directory and the addresses of a shadow run, which keeps out of the way of a real one.
Config as_shadow(Config config);

}  // namespace trimtab::host
