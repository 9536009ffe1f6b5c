#pragma once

#include "host/config/config.hpp"
#include "tools/conformance/verdict.hpp"

namespace trimtab::tools {

/// Leave to launch real machines.
struct LaunchPermit {
    PluginChoice provider;
    std::string node_type;
};

/// Holds each plugin in a library to the rules of its kind, with the settings that `config` gives it or else its
/// defaults. Throws InputError if those will not do.
std::vector<Verdict> examine_library(const std::filesystem::path& given, const std::optional<Config>& config,
                                     const std::optional<LaunchPermit>& launch);

}  // namespace trimtab::tools
