#pragma once

#include "host/config/config.hpp"

namespace trimtab::host {

/// Autoscales until SIGTERM or SIGINT, and leaves the cluster running. Call it before any thread has been started.
void run_daemon(const Config& config, const std::vector<std::filesystem::path>& plugin_path,
                const std::optional<std::filesystem::path>& recording = {});

}  // namespace trimtab::host
