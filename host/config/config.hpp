#pragma once

#include "host/formats/field.hpp"
#include "host/model/rules.hpp"
#include "host/reconciling/settings.hpp"

namespace trimtab::host {

/// A plugin as the configuration selects it. Its name and settings are checked once there is a catalog.
struct PluginChoice {
    std::string plugin;
    std::string instance_name;  ///< `east` in [providers.east]; otherwise the plugin's name
    Value settings = Value::table();
    Field source;  ///< its table, or the whole configuration for a default
};

struct ListenAddress {
    std::string host;  ///< IPv6 without brackets
    int port = 0;

    bool operator==(const ListenAddress&) const = default;
};

struct Config {
    std::string name;
    /// Absolute. Empty if none is given and the environment names no home.
    std::filesystem::path state_dir;
    std::vector<std::filesystem::path> plugin_dirs;
    /// Node types are as declared, in the file's order, with `provider` filled in where there is only one.
    Rules rules;
    ReconcilerSettings reconciler;
    PluginChoice policy;
    std::vector<PluginChoice> scorers;
    std::optional<PluginChoice> cluster;
    std::vector<PluginChoice> providers;
    std::optional<ListenAddress> api_listen;  ///< only if written, since the default depends on the kind of run
    std::optional<ListenAddress> metrics_listen;
    /// What the user wrote. `source.closest("node_types.gpu").fail(...)` points to a line.
    Field source;
};

/// Throws InputError.
Config read_config(const std::filesystem::path& file);
/// From any table, such as one inside a scenario.
Config parse_config(const Field& field);
/// From a table that has other keys too. The caller finishes it.
Config parse_config(TableReader& table);

}  // namespace trimtab::host
