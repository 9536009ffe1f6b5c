#pragma once

#include "host/config/plugin_specs.hpp"
#include "tools/conformance/verdict.hpp"

namespace trimtab::tools {

/// Holds a provider to the rules of abi/provider.h. It really launches two machines or slices of the type, for a
/// cluster name of its own, and removes them again whatever else fails. The first broken rule ends the suite.
/// It terminates only what `Claims` proves to be its own, and launches nothing into a cluster that is in use.
/// Throws if a daemon holds the state directory.
std::vector<Verdict> examine_provider(const Config& config, PluginSpec spec, const std::string& node_type);

}  // namespace trimtab::tools
