#pragma once

#include "host/config/blueprints.hpp"
#include "host/simulation/outcome.hpp"
#include "host/simulation/scenario.hpp"

namespace trimtab::host {

/// Runs the production loop and the scenario's plugins on a virtual clock. Equal input gives an equal outcome.
/// Throws InputError, or PluginError if a plugin fails.
SimulationOutcome simulate(const Scenario& scenario, const Blueprints& plugins, std::uint64_t seed);

}  // namespace trimtab::host
