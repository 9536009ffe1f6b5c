// The rules that a plugin can be held to without launching anything.
#pragma once

#include "host/config/plugin_specs.hpp"
#include "tools/conformance/verdict.hpp"

namespace trimtab::tools {

/// A plugin, and a configuration that selects it.
struct Subject {
    const Config& config;
    PluginSpec spec;
};

struct Criterion {
    std::string_view rule;
    void (*check)(const Subject& subject);  ///< throws if the rule is broken
};

/// For every kind. The first has to hold before any other can be tried.
std::vector<Criterion> common_criteria();
std::vector<Criterion> policy_criteria();
std::vector<Criterion> scorer_criteria();
std::vector<Criterion> strategy_criteria();
std::vector<Criterion> provider_criteria();
/// These contact the cluster, and change nothing in it.
std::vector<Criterion> cluster_criteria();

}  // namespace trimtab::tools
