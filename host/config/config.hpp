#pragma once

#include "host/base/field.hpp"
#include "host/loading/plugin_kinds.hpp"
#include "host/model/rules.hpp"
#include "host/model/settings.hpp"

namespace trimtab::host {

/// A plugin as the configuration selects it. Its name and settings are checked once there is a registry.
struct PluginChoice {
    std::string plugin;
    std::string instance_name;  ///< `east` in [providers.east]; otherwise the plugin's name
    Value settings = Value::table();
    Field source;  ///< its table, or the whole configuration for a default
};

constexpr int usual_port = 8270;

struct ListenAddress {
    std::string host;  ///< IPv6 without brackets
    int port = 0;

    bool operator==(const ListenAddress&) const = default;
};

struct LogSettings {
    enum class Level { debug, info, warning, error };
    enum class Format { plain, json };

    /// Each only if written.
    std::optional<Level> level;
    std::optional<Format> format;

    bool operator==(const LogSettings&) const = default;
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
    std::vector<PluginChoice> strategies;
    std::optional<PluginChoice> cluster;
    std::vector<PluginChoice> providers;
    std::optional<ListenAddress> api_listen;  ///< only if written, since the default depends on the kind of run
    std::filesystem::path api_token_file;     ///< may be empty; see `api_token`
    Seconds placement_lease = 5;              ///< how long a live placement may hold resources that show no use
    std::optional<ListenAddress> metrics_listen;
    LogSettings log;
    /// What the user wrote. `source.closest("node_types.gpu").fail(...)` points to a line.
    Field source;

    /// The plugins of one kind that it selects, in order.
    std::span<const PluginChoice> choices(const PluginKind& kind) const;
};

/// In a KubeRay head pod, the file adds to the built-in configuration. Throws InputError.
Config read_config(const std::filesystem::path& file);
/// From any table, such as one inside a scenario.
Config parse_config(const Field& field);
/// From a table that has other keys too. The caller finishes it.
Config parse_config(TableReader& table);

/// Throws InputError if there is none.
void require_state_dir(const Config& config);

/// The API's bearer token, read now from `api_token_file` or else TRIMTAB_API_TOKEN. Empty if there is none.
/// Throws InputError if it is unusable, or if the API's address needs one and there is none.
std::string api_token(const Config& config);

/// Whether a host name or IP address, without brackets, can only mean this machine.
bool is_loopback(const std::string& host);

}  // namespace trimtab::host
