#pragma once

#include <chrono>
#include <filesystem>

#include "host/loading/instance.hpp"
#include "host/loading/manifest.hpp"

namespace trimtab::host {

struct LoadedPlugin {
    PluginId id;
    std::string version;
    std::filesystem::path file;
    const trimtab_component* component = nullptr;  ///< valid for the life of the process
};

struct Refusal {
    std::filesystem::path file;
    std::string reason;

    bool operator==(const Refusal&) const = default;
};

/// `first`, then $TRIMTAB_PLUGIN_PATH, the user's data folder, and the plugins that came with this program.
std::vector<std::filesystem::path> plugin_search_path(std::vector<std::filesystem::path> first = {});

/// The plugins in some directories. A library's code runs only once one of its plugins is asked for, and it is never
/// unloaded, so blueprints and instances may outlive the catalog.
class Catalog {
public:
    /// Reads the manifests. Of two plugins with one kind and name, the first that loads wins.
    explicit Catalog(const std::vector<std::filesystem::path>& directories,
                     std::chrono::milliseconds trial_timeout = std::chrono::seconds(10));

    /// Throws Invalid, with the key "plugin" and either the nearest name or the reason why its library was refused.
    LoadedPlugin load(std::string_view kind, std::string_view name);
    /// Every plugin that `load` would give, by kind and name.
    std::vector<LoadedPlugin> load_all();

    /// What has been turned down so far; complete after `load_all`.
    const std::vector<Refusal>& refused() const { return refused_; }

private:
    struct Candidate {
        std::filesystem::path file;
        Manifest manifest;
        std::vector<LoadedPlugin> loaded;
        std::string refusal;
    };

    void scan(const std::filesystem::path& directory);
    void refuse(Candidate& candidate, const std::string& reason);
    const LoadedPlugin* try_load(Candidate& candidate, const PluginId& id);
    std::string why_missing(const PluginId& id) const;

    std::chrono::milliseconds trial_timeout_;
    std::vector<Candidate> candidates_;
    std::vector<Refusal> refused_;
};

}  // namespace trimtab::host
