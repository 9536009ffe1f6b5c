#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "trimtab/abi/cluster.h"
#include "trimtab/abi/policy.h"
#include "trimtab/abi/provider.h"
#include "trimtab/abi/scorer.h"
#include "trimtab/abi/strategy.h"

namespace trimtab::host {

struct PluginKind {
    /// What a daemon does while a plugin that has failed is set aside.
    enum class Fallback {
        other_plugin,       ///< the last one that worked takes its place
        last_verdicts,      ///< they stand in for it
        configured_values,  ///< rounds go on without it
        none,               ///< its work waits
    };

    std::string_view name;
    std::string_view table_id;
    std::string_view config_key;
    Fallback fallback;
    std::string_view defaults_key = {};  ///< for a kind whose defaults stay beside the written ones

    /// Such a plugin is set aside on any error, not only on a crash, and is tried again after a pause.
    bool is_advisory() const { return fallback == Fallback::last_verdicts || fallback == Fallback::configured_values; }
};

inline constexpr PluginKind policy_kind{"policy", TRIMTAB_POLICY_TABLE, "policy", PluginKind::Fallback::other_plugin};
inline constexpr PluginKind scorer_kind{"scorer", TRIMTAB_SCORER_TABLE, "scorers", PluginKind::Fallback::last_verdicts,
                                        "default_scorers"};
inline constexpr PluginKind strategy_kind{"strategy", TRIMTAB_STRATEGY_TABLE, "strategies",
                                          PluginKind::Fallback::configured_values, "default_strategies"};
inline constexpr PluginKind cluster_kind{"cluster", TRIMTAB_CLUSTER_TABLE, "cluster", PluginKind::Fallback::none};
inline constexpr PluginKind provider_kind{"provider", TRIMTAB_PROVIDER_TABLE, "providers", PluginKind::Fallback::none};

inline constexpr std::array plugin_kinds{&policy_kind, &scorer_kind, &strategy_kind, &cluster_kind, &provider_kind};

/// Null for a kind that this host does not know.
inline const PluginKind* find_kind(std::string_view name) {
    const auto* found = std::ranges::find(plugin_kinds, name, &PluginKind::name);
    return found == plugin_kinds.end() ? nullptr : *found;
}

}  // namespace trimtab::host
