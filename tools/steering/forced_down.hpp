#pragma once

#include "host/config/plugin_specs.hpp"
#include "host/loop/control_loop.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

/// `down --force` where no daemon runs: takes the state directory, and runs a loop of its own until the providers list
/// no worker. `ticked` gets the loop and its `down_progress` after each tick. Of those, the last is returned.
Value force_down(const Config& config, PluginSpecs specs,
                 const std::function<void(const ControlLoop&, const Value&)>& ticked);

}  // namespace trimtab::tools
