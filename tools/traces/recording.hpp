// A cluster's demand and usage over time, as JSON Lines of changes. docs/traces.md defines the format.
#pragma once

#include <filesystem>
#include <memory>

#include "tools/traces/trace.hpp"
#include "trimtab/cluster.hpp"

namespace trimtab::tools {

/// The key that opens each run's part of a recording. Its value is the version.
inline constexpr std::string_view recording_key = "trimtab_recording";
inline constexpr std::int64_t recording_version = 1;
inline constexpr std::size_t max_recording_mebibytes = 256;
inline constexpr std::int64_t max_inferred_tasks = 5'000'000;

/// Passes every call on to `cluster`, and appends what it observes to `file`. Throws InputError if the file cannot be
/// opened or holds something else. Any later trouble ends the recording with a warning, and harms nothing else.
std::unique_ptr<Cluster> record(Cluster& cluster, const std::filesystem::path& file, std::function<Seconds()> now);

/// The work that explains a recording. Throws InputError.
Trace read_recording(const std::filesystem::path& file, std::int64_t most_tasks = max_inferred_tasks);

}  // namespace trimtab::tools
