#include "host/loading/catalog.hpp"

#include <spdlog/spdlog.h>

#include <set>
#include <sstream>

#include "host/formats/file.hpp"
#include "host/formats/nearest.hpp"
#include "host/loading/library.hpp"
#include "host/loading/trial.hpp"

namespace trimtab::host {
namespace {

namespace fs = std::filesystem;

bool offers(const Manifest& manifest, const PluginId& id) {
    return std::ranges::find(manifest.plugins, id) != manifest.plugins.end();
}

std::vector<LoadedPlugin> load_file(const fs::path& file, const Manifest& manifest, std::chrono::milliseconds timeout) {
    Descriptor copy = sealed_copy(file);
    if (read_manifest(copy.get()) != manifest) throw BadLibrary("it changed while it was being read");
    trial_load(copy, timeout);
    std::vector<LoadedPlugin> plugins;
    for (const trimtab_component* component : load_library(std::move(copy))) {
        plugins.push_back({manifest.plugins[plugins.size()], manifest.version, file, component});
    }
    spdlog::debug("loaded {}", file.string());
    return plugins;
}

}  // namespace

std::vector<fs::path> plugin_search_path(std::vector<fs::path> first) {
    const char* variable = std::getenv("TRIMTAB_PLUGIN_PATH");
    std::istringstream listed(variable != nullptr ? variable : "");
    for (std::string directory; std::getline(listed, directory, ':');) {
        if (!directory.empty()) first.emplace_back(directory);
    }
    if (const fs::path data = user_folder("XDG_DATA_HOME", ".local/share"); !data.empty()) {
        first.push_back(data / "plugins");
    }
    first.push_back(fs::read_symlink("/proc/self/exe").parent_path().parent_path() / TRIMTAB_PLUGIN_DIR);
    return first;
}

Catalog::Catalog(const std::vector<fs::path>& directories, std::chrono::milliseconds trial_timeout)
    : trial_timeout_(trial_timeout) {
    std::set<fs::path> seen;
    for (const fs::path& directory : directories) {
        std::error_code missing;
        const fs::path real = fs::canonical(directory, missing);
        if (!missing && seen.insert(real).second) scan(real);
    }
}

void Catalog::scan(const fs::path& directory) {
    std::set<fs::path> files;
    try {
        for (const auto& entry : fs::directory_iterator(directory)) {
            if (entry.path().extension() == ".so") files.insert(entry.path());
        }
    } catch (const fs::filesystem_error& error) {
        refuse(candidates_.emplace_back(Candidate{directory}), "it cannot be listed: " + error.code().message());
    }
    for (const fs::path& file : files) {
        Candidate& candidate = candidates_.emplace_back(Candidate{file});
        try {
            candidate.manifest = read_manifest(open_trusted(file).get());
            check_abi(candidate.manifest);
        } catch (const BadLibrary& error) {
            refuse(candidate, error.what());
        }
    }
}

void Catalog::refuse(Candidate& candidate, const std::string& reason) {
    spdlog::warn("refused {}: {}", candidate.file.string(), reason);
    candidate.refusal = reason;
    refused_.push_back({candidate.file, reason});
}

const LoadedPlugin* Catalog::try_load(Candidate& candidate, const PluginId& id) {
    if (!candidate.refusal.empty() || !offers(candidate.manifest, id)) return nullptr;
    try {
        if (candidate.loaded.empty()) candidate.loaded = load_file(candidate.file, candidate.manifest, trial_timeout_);
        return &*std::ranges::find(candidate.loaded, id, &LoadedPlugin::id);
    } catch (const BadLibrary& error) {
        refuse(candidate, error.what());
        return nullptr;
    }
}

std::string Catalog::why_missing(const PluginId& id) const {
    std::vector<std::string_view> names;
    for (const Candidate& candidate : candidates_) {
        // A library too broken to show its manifest is probably the one that is named after the plugin.
        const bool unread = candidate.manifest.plugins.empty();
        if (unread ? candidate.file.stem() == id.name : offers(candidate.manifest, id)) {
            return fmt::format("{} was refused: {}", candidate.file.string(), candidate.refusal);
        }
        for (const PluginId& other : candidate.manifest.plugins) {
            if (other.kind == id.kind && candidate.refusal.empty()) names.push_back(other.name);
        }
    }
    return unknown_name(id.kind + " plugin", id.name, names);
}

LoadedPlugin Catalog::load(std::string_view kind, std::string_view name) {
    const PluginId id{std::string(kind), std::string(name)};
    for (Candidate& candidate : candidates_) {
        if (const LoadedPlugin* plugin = try_load(candidate, id)) return *plugin;
    }
    throw Invalid("plugin", why_missing(id));
}

std::vector<LoadedPlugin> Catalog::load_all() {
    std::map<PluginId, LoadedPlugin> winners;
    for (Candidate& candidate : candidates_) {
        for (const PluginId& id : candidate.manifest.plugins) {
            if (const auto winner = winners.find(id); winner != winners.end() && candidate.refusal.empty()) {
                const Refusal shadowed{candidate.file, fmt::format("its {} {} is shadowed by the one in {}", id.kind,
                                                                   id.name, winner->second.file.string())};
                if (std::ranges::find(refused_, shadowed) == refused_.end()) refused_.push_back(shadowed);
            } else if (const LoadedPlugin* plugin = try_load(candidate, id)) {
                winners.emplace(id, *plugin);
            }
        }
    }
    std::vector<LoadedPlugin> plugins;
    plugins.reserve(winners.size());
    for (const auto& [id, plugin] : winners) plugins.push_back(plugin);
    return plugins;
}

}  // namespace trimtab::host
