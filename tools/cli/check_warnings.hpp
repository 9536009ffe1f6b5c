// Likely mistakes that show only once a configuration's plugins are loaded. Each is legal, so none is an error.
#pragma once

#include "host/config/plugin_specs.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

/// Logs a warning for each, with its file, line and key. `types_supplied` says whether a provider adds node types.
void warn_of_plugin_mistakes(const Config& config, const PluginSpecs& specs, bool types_supplied);

}  // namespace trimtab::tools
