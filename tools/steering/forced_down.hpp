#pragma once

#include "host/config/plugin_specs.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

/// `down --force` where no daemon runs: takes the state directory, and runs a loop of its own until the providers list
/// no worker. `show` gets each `down_progress`, of which the last is returned.
Value force_down(const Config& config, PluginSpecs specs, const std::function<void(const Value&)>& show);

}  // namespace trimtab::tools
