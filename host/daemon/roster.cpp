#include "host/daemon/roster.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "host/formats/json.hpp"
#include "host/loading/library.hpp"
#include "host/loading/settings.hpp"
#include "host/loading/trial.hpp"
#include "host/reconciling/catalogue.hpp"

namespace trimtab::host {
namespace {

constexpr std::size_t most_replaced_libraries = 32;
constexpr std::size_t remembered_choices = 4;
constexpr Seconds first_ban = 10;
constexpr Seconds longest_ban = 300;
constexpr Seconds forgiven_after = 3600;

std::string title_of(const PluginId& id) {
    return id.kind + " " + id.name;
}

std::vector<std::pair<Edition, std::string>> try_each(const Roster::Paths& files) {
    std::vector<std::pair<Edition, std::string>> failed;
    for (const std::filesystem::path& file : files) {
        const Edition library{.file = file, .stamp = stamp_of(file)};
        try {
            trial_load(sealed_copy(file), Catalog::default_trial_timeout);
            spdlog::info("Found the plugin library {}.", file.string());
        } catch (const std::exception& error) {
            failed.emplace_back(library, error.what());
        }
    }
    return failed;
}

/// The names among `serving` that were not selected.
std::string newcomers(const std::vector<PluginChoice>& selected, const std::vector<PluginChoice>& serving) {
    std::vector<std::string> names;
    for (const PluginChoice& choice : serving) {
        if (std::ranges::count(selected, choice.plugin, &PluginChoice::plugin) == 0) names.push_back(choice.plugin);
    }
    return names.empty() ? "the other scorers" : fmt::to_string(fmt::join(names, ", "));
}

}  // namespace

Seconds Roster::Offence::rest() const {
    return count <= 1 ? 0 : back_off(count - 1, first_ban, longest_ban);
}

Roster::Roster(Paths directories, const Value& memory) : directories_(std::move(directories)), catalog_(directories_) {
    for (const Value& library : memory["libraries"].items()) {
        catalog_.inherit(edition_from(library), static_cast<int>(library["copy"].integer()));
    }
    for (const Value& offence : memory["offences"].items()) {
        offences_.push_back(
            {edition_from(offence), offence["reason"].text(), offence["count"].integer(), offence["at"].number()});
    }
    for (const char* kind : {"policy", "scorer"}) history_[kind] = memory[kind].items();
}

std::string Roster::stamp() const {
    std::set<std::string> stamps;
    for (const std::filesystem::path& directory : directories_) {
        std::error_code ignored;
        stamps.insert(std::to_string(static_cast<int>(std::filesystem::status(directory, ignored).permissions())));
        for (std::filesystem::directory_iterator entry(directory, ignored), end; entry != end;
             entry.increment(ignored)) {
            if (entry->path().extension() == ".so") stamps.insert(entry->path().string() + stamp_of(*entry));
        }
    }
    return fmt::to_string(fmt::join(stamps, " "));
}

void Roster::rescan(Paths directories) {
    directories_ = std::move(directories);
    std::ranges::move(catalog_.rescan(directories_), std::back_inserter(untried_));
    rescanned_ = true;
    publish();
}

bool Roster::has_news() {
    if (rest_ends_ && clock_now() >= *rest_ends_) {
        rest_ends_.reset();
        return true;
    }
    if (!trials_.valid() && std::exchange(rescanned_, false)) {
        trials_ = std::async(std::launch::async, try_each, std::exchange(untried_, {}));
    }
    if (!trials_.valid() || trials_.wait_for(std::chrono::seconds(0)) != std::future_status::ready) return false;
    for (const auto& [library, reason] : trials_.get()) catalog_.refuse(library, reason);
    publish();
    return true;
}

const Roster::Offence* Roster::offence_of(const Edition& plugin) const {
    const auto found = std::ranges::find(offences_, plugin, &Offence::plugin);
    return found == offences_.end() ? nullptr : &*found;
}

/// Whether that goes for every library that has it.
bool Roster::is_set_aside(const std::string& kind, const PluginChoice& choice) {
    try {
        return offence_of(catalog_.load(kind, choice.plugin)) != nullptr;
    } catch (const Invalid&) {
        return false;
    }
}

std::optional<Roster::Choices> Roster::last_good(const std::string& kind, const Config& config) {
    const std::filesystem::path folder = std::filesystem::path(config.source.file()).parent_path();
    for (const Value& earlier : history_[kind]) {
        Choices choices;
        try {
            for (const Value& choice : earlier.items()) {
                const std::string& name = choice["plugin"].text();
                const LoadedPlugin plugin = catalog_.load(kind, name);
                make_blueprint(*plugin.component, choice["settings"], folder);
                if (offence_of(plugin) == nullptr) choices.push_back({name, name, choice["settings"], config.source});
            }
        } catch (const Invalid&) {
            continue;
        }
        if (choices.size() == earlier.items().size()) return choices;
    }
    return std::nullopt;
}

/// The defaults that the list leaves out take the place of the first scorer that is set aside.
Roster::Choices Roster::with_default_scorers(const Config& config) {
    Choices spare = parse_config(Field()).scorers;
    std::erase_if(spare, [&](const PluginChoice& scorer) {
        return std::ranges::count(config.scorers, scorer.plugin, &PluginChoice::plugin) > 0 ||
               is_set_aside("scorer", scorer);
    });
    Choices scorers;
    for (const PluginChoice& scorer : config.scorers) {
        const Choices serving = is_set_aside("scorer", scorer) ? std::exchange(spare, {}) : Choices{scorer};
        scorers.insert(scorers.end(), serving.begin(), serving.end());
    }
    return scorers;
}

Roster::Lineup Roster::choose(const Config& config) {
    std::vector<Edition> faulty(offences_.size());
    std::ranges::transform(offences_, faulty.begin(), &Offence::plugin);
    catalog_.avoid(std::move(faulty));

    Lineup lineup{config};
    if (is_set_aside("policy", config.policy)) {
        const Choices serving = last_good("policy", config).value_or(Choices{parse_config(Field()).policy});
        lineup.config.policy = serving.front();
        if (serving.front().plugin != config.policy.plugin) {
            lineup.stand_ins[{"policy", config.policy.plugin}] = serving.front().plugin;
        }
    }
    for (const PluginChoice& scorer : config.scorers) {
        if (!is_set_aside("scorer", scorer)) continue;
        lineup.config.scorers = last_good("scorer", config).value_or(with_default_scorers(config));
        lineup.stand_ins[{"scorer", scorer.plugin}] = newcomers(config.scorers, lineup.config.scorers);
    }
    lineup.blueprints = blueprints_of(lineup.config, catalog_);

    const auto enlist = [&](const char* kind, const PluginChoice& choice, Blueprint* may_rest = nullptr) {
        const LoadedPlugin plugin = catalog_.load(kind, choice.plugin);
        const Offence* offence = offence_of(plugin);
        if (may_rest != nullptr && offence != nullptr && clock_now() < offence->at + offence->rest()) {
            may_rest->component = nullptr;
            lineup.stand_ins[plugin.id] = "";
            rest_ends_ = std::min(rest_ends_.value_or(HUGE_VAL), offence->at + offence->rest());
        } else if (std::ranges::count(lineup.active, plugin.id, &LoadedPlugin::id) == 0) {
            lineup.active.push_back(plugin);
        }
    };
    enlist("policy", lineup.config.policy);
    for (const PluginChoice& scorer : lineup.config.scorers) enlist("scorer", scorer);
    enlist("cluster", *config.cluster, &*lineup.blueprints.cluster);
    for (std::size_t index = 0; index < config.providers.size(); ++index) {
        enlist("provider", config.providers[index], &lineup.blueprints.providers[index]);
    }
    return lineup;
}

void Roster::remember(const std::string& kind, const Choices& choices) {
    const Value latest = list_of(choices, [](const PluginChoice& choice) {
        return Value::table({{"plugin", choice.plugin}, {"settings", choice.settings}});
    });
    std::vector<Value>& history = history_[kind];
    std::erase(history, latest);
    history.insert(history.begin(), latest);
    history.resize(std::min(history.size(), remembered_choices));
}

void Roster::commit(Lineup lineup) {
    for (const LoadedPlugin& plugin : lineup.active) {
        if (lineup_.active.empty() || std::ranges::count(lineup_.active, plugin) > 0) continue;
        spdlog::info("Now using {} {}, from {}.", title_of(plugin.id), plugin.version, plugin.file.string());
    }
    lineup_ = std::move(lineup);
    remember("policy", {lineup_.config.policy});
    remember("scorer", lineup_.config.scorers);
    publish();
}

void Roster::set_aside(const Edition& plugin, const std::string& reason) {
    const Offence* earlier = offence_of(plugin);
    const std::int64_t count = earlier != nullptr && clock_now() - earlier->at < forgiven_after ? earlier->count : 0;
    std::erase_if(offences_, [&](const Offence& offence) { return offence.plugin == plugin; });
    spdlog::error("The {} in {} has failed: {}.", title_of(plugin.id), plugin.file.string(), reason);
    offences_.push_back({plugin, reason, count + 1, clock_now()});
}

bool Roster::set_aside(const PluginError& error) {
    for (const LoadedPlugin& plugin : lineup_.active) {
        if (title_of(plugin.id) != error.plugin() || offence_of(plugin) != nullptr) continue;
        set_aside(plugin, std::string(error.what()).substr(error.plugin().size() + 2));
        return true;
    }
    return false;
}

bool Roster::set_aside_newcomers(const std::string& reason) {
    const std::size_t before = offences_.size();
    for (const LoadedPlugin& plugin : lineup_.active) {
        const LoadedPlugin next = catalog_.load(plugin.id.kind, plugin.id.name);
        if (next == plugin || offence_of(next) != nullptr) continue;
        set_aside(next, "it does not take the configuration: " + reason);
        offences_.back().count = 0;
    }
    return offences_.size() > before;
}

void Roster::pardon(Pardon whom) {
    std::erase_if(offences_, [&](const Offence& offence) {
        // A library that has been replaced is no longer what the user means.
        return (whom == Pardon::all || offence.count == 0) && stamp_of(offence.plugin.file) == offence.plugin.stamp;
    });
}

bool Roster::overgrown() const {
    return catalog_.replaced() >= most_replaced_libraries;
}

/// Those whose file has not been replaced since.
std::vector<const Roster::Offence*> Roster::standing() const {
    std::vector<const Offence*> standing;
    for (const Offence& offence : offences_) {
        const bool at_work = std::ranges::count(lineup_.active, offence.plugin.stamp, &LoadedPlugin::stamp) > 0;
        if (at_work || stamp_of(offence.plugin.file) == offence.plugin.stamp) standing.push_back(&offence);
    }
    return standing;
}

/// Empty text while it rests. Not present if it is back at work, or no longer selected.
Value Roster::replacement_of(const Offence& offence) const {
    const auto stand_in = lineup_.stand_ins.find(offence.plugin.id);
    if (stand_in != lineup_.stand_ins.end()) return stand_in->second;
    const auto namesake = std::ranges::find(lineup_.active, offence.plugin.id, &LoadedPlugin::id);
    if (namesake == lineup_.active.end() || namesake->stamp == offence.plugin.stamp) return {};
    return fmt::format("{} {}", namesake->id.name, namesake->version);
}

std::string Roster::alarm() const {
    std::vector<std::string> lines;
    for (const Offence* offence : standing()) {
        const Value replacement = replacement_of(*offence);
        if (!replacement.present()) continue;
        const std::string how = replacement.text().empty() ? fmt::format("for {:g} s", offence->rest())
                                                           : "in favour of " + replacement.text();
        lines.push_back(fmt::format("The {} is set aside {}: {}.", title_of(offence->plugin.id), how, offence->reason));
    }
    return fmt::to_string(fmt::join(lines, "\n"));
}

Value Roster::memory(std::vector<int>& descriptors) const {
    // Each library that is at work, and the latest one that could take its place. The last will come first.
    std::vector<LoadedPlugin> kept;
    const std::vector<LoadedPlugin> copies = catalog_.copies();
    for (const LoadedPlugin& plugin : lineup_.active) {
        const auto spare = std::ranges::find_if(copies, [&](const LoadedPlugin& other) {
            return other.id == plugin.id && other.stamp != plugin.stamp && offence_of(other) == nullptr;
        });
        if (spare != copies.end()) kept.insert(kept.begin(), *spare);
        kept.push_back(plugin);
    }
    // Until the first lineup, whatever was inherited is passed on.
    if (lineup_.active.empty()) kept.assign(copies.rbegin(), copies.rend());

    const auto library_of = [&](const LoadedPlugin& plugin) {
        descriptors.push_back(plugin.copy);
        Value library = to_value(plugin);
        library.set("copy", plugin.copy);
        return library;
    };
    const auto record_of = [](const Offence& offence) {
        Value record = to_value(offence.plugin);
        record.set("reason", offence.reason);
        record.set("count", offence.count);
        record.set("at", offence.at);
        return record;
    };
    Value memory =
        Value::table({{"libraries", list_of(kept, library_of)}, {"offences", list_of(offences_, record_of)}});
    for (const auto& [kind, choices] : history_) memory.set(kind, Value::list(choices));
    return memory;
}

void Roster::publish() {
    const auto active = [](const LoadedPlugin& plugin) {
        return Value::table({{"kind", plugin.id.kind},
                             {"name", plugin.id.name},
                             {"version", plugin.version},
                             {"file", plugin.file.string()}});
    };
    const auto aside = [&](const Offence* offence) {
        const Value replacement = replacement_of(*offence);
        return Value::table({{"kind", offence->plugin.id.kind},
                             {"name", offence->plugin.id.name},
                             {"file", offence->plugin.file.string()},
                             {"reason", offence->reason},
                             {"replaced_by", replacement.text().empty() ? Value() : replacement}});
    };
    const auto refused = [](const Refusal& refusal) {
        return Value::table({{"file", refusal.file.string()}, {"reason", refusal.reason}});
    };
    Value status = Value::table({{"active", list_of(lineup_.active, active)},
                                 {"set_aside", list_of(standing(), aside)},
                                 {"refused", list_of(catalog_.refused(), refused)}});
    const std::scoped_lock lock(mutex_);
    status_ = std::move(status);
}

Value Roster::status() const {
    const std::scoped_lock lock(mutex_);
    return status_;
}

}  // namespace trimtab::host
