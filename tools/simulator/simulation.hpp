#pragma once

#include "host/config/plugin_specs.hpp"
#include "tools/simulator/event_log.hpp"
#include "tools/simulator/outcome.hpp"
#include "tools/simulator/scenario.hpp"

namespace trimtab::tools {

struct SimulationPlugins : PluginSpecs {
    PluginSpec ray_policy;  ///< stands for Ray's scheduler, which places work whatever `[policy]` says
};

/// The variant's plugins, with their settings checked for every stage of a run. Throws InputError.
SimulationPlugins checked_plugins(const Variant& variant, PluginRegistry& registry);

/// Called many times a second.
using ProgressSink = std::function<void(const Progress&)>;

/// Runs the production loop and the variant's plugins on a virtual clock. Equal input gives an equal outcome.
/// Throws InputError, or PluginError if a plugin fails.
SimulationOutcome simulate(const Scenario& scenario, const Variant& variant, const SimulationPlugins& plugins,
                           std::uint64_t seed, const ProgressSink& on_progress, EventLog* log = nullptr);

}  // namespace trimtab::tools
