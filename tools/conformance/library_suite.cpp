#include "tools/conformance/library_suite.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "host/base/toml.hpp"
#include "host/loading/library.hpp"
#include "host/loading/settings.hpp"
#include "tools/conformance/apart.hpp"
#include "tools/conformance/criteria.hpp"
#include "tools/conformance/provider_suite.hpp"

namespace trimtab::tools {
namespace {

namespace fs = std::filesystem;

struct Scratch {
    Scratch() {
        if (::mkdtemp(path.data()) == nullptr) throw std::system_error(errno, std::generic_category(), path);
    }
    Scratch(const Scratch&) = delete;
    Scratch& operator=(const Scratch&) = delete;
    ~Scratch() {
        std::error_code ignored;
        fs::remove_all(path, ignored);
    }

    std::string path = fs::temp_directory_path() / "trimtab-check-XXXXXX";
};

std::vector<Criterion> criteria_for(const std::string& kind) {
    const std::map<std::string, std::vector<Criterion> (*)()> kinds{{"policy", policy_criteria},
                                                                    {"scorer", scorer_criteria},
                                                                    {"strategy", strategy_criteria},
                                                                    {"provider", provider_criteria},
                                                                    {"cluster", cluster_criteria}};
    return kinds.contains(kind) ? kinds.at(kind)() : std::vector<Criterion>();
}

std::optional<PluginChoice> choice_in(const Config& config, const PluginId& id) {
    const PluginKind* kind = find_kind(id.kind);
    if (kind == nullptr) return std::nullopt;
    const std::span<const PluginChoice> choices = config.choices(*kind);
    const auto found = std::ranges::find(choices, id.name, &PluginChoice::plugin);
    return found == choices.end() ? std::nullopt : std::optional(*found);
}

/// One plugin of a library. Its code runs only in child processes, until machines are to be launched.
class PluginUnderTest {
public:
    PluginUnderTest(const fs::path& file, PluginId id, const std::optional<Config>& given, const LaunchPermit* launch)
        : file_(file), id_(std::move(id)), launch_(launch) {
        config_ = given ? *given : parse_config(parse_toml("name = 'check'", "without --config"));
        const std::optional<PluginChoice> choice = launch != nullptr ? launch->provider : choice_in(config_, id_);
        choice_ =
            choice.value_or(PluginChoice{.plugin = id_.name, .instance_name = id_.name, .source = config_.source});
        if (choice) return;
        if (given) spdlog::warn("{} does not select {}, so it has its defaults", given->source.file(), title());
        if (id_.kind == "provider") config_.providers = {choice_};
        if (id_.kind == "cluster") config_.cluster = choice_;
    }

    void examine(std::vector<Verdict>& verdicts) const {
        std::vector<Criterion> criteria = common_criteria();
        const std::vector<Criterion> own = criteria_for(id_.kind);
        if (own.empty()) return verdicts.push_back({title(), "this Trimtab knows no such kind"});
        criteria.insert(criteria.end(), own.begin(), own.end());

        bool sound = true;
        for (const Criterion& criterion : criteria) {
            const Scratch scratch;
            const auto check = [&] { apply(criterion, scratch.path + "/state"); };
            verdicts.push_back(judge_apart({titled(criterion.rule), check}, config_.reconciler.call_timeout));
            sound &= verdicts.back().fault.empty();
            if (!sound && &criterion == &criteria.front()) return;
        }
        if (id_.kind != "provider") return;
        if (launch_ == nullptr || !sound) {
            return verdicts.push_back({.rule = titled("it launches, lists and terminates machines"),
                                       .skipped = sound ? "this needs --launch TYPE" : "an earlier rule is broken"});
        }
        for (const Verdict& verdict : examine_provider(config_, spec({}), launch_->node_type)) {
            verdicts.push_back({titled(verdict.rule), verdict.fault, verdict.skipped});
        }
    }

private:
    std::string title() const { return id_.kind + " " + id_.name; }
    std::string titled(std::string_view rule) const { return fmt::format("{}: {}", title(), rule); }

    const trimtab_component& load() const {
        for (const trimtab_component* component : load_library(sealed_copy(file_))) {
            if (PluginId{detail::copy(component->kind), detail::copy(component->name)} == id_) return *component;
        }
        throw BadLibrary("it changed during the check");
    }

    PluginSpec spec(const std::string& state_dir) const {
        PluginSpec made = make_spec(load(), choice_.settings, fs::path(choice_.source.file()).parent_path());
        made.cluster_name = config_.name;
        made.instance_name = choice_.instance_name;
        if (id_.kind == "provider" || id_.kind == "cluster") made.state_dir = state_dir;
        return made;
    }

    void apply(const Criterion& criterion, const std::string& state_dir) const {
        try {
            criterion.check({config_, spec(state_dir)});
        } catch (const Invalid& invalid) {
            choice_.source.closest(invalid.key()).fail(titled(invalid.what()));
        }
    }

    const fs::path& file_;
    PluginId id_;
    const LaunchPermit* launch_;
    Config config_;
    PluginChoice choice_;
};

}  // namespace

std::vector<Verdict> examine_library(const fs::path& given, const std::optional<Config>& config,
                                     const std::optional<LaunchPermit>& launch) {
    if (!exists(given)) throw InputError(fmt::format("{}: there is no such file", given.string()));
    const fs::path file = absolute(given);
    Manifest manifest;
    std::vector<Verdict> verdicts{judge({"the library is whole, safely stored and made for this ABI", [&] {
                                             manifest = read_manifest(open_trusted(file).get());
                                             check_abi(manifest);
                                         }})};
    if (!verdicts.back().fault.empty()) return verdicts;

    const PluginId launcher{"provider", launch ? launch->provider.plugin : ""};
    if (launch && std::ranges::find(manifest.plugins, launcher) == manifest.plugins.end()) {
        launch->provider.source.fail(fmt::format("{} has no provider {}", given.string(), launcher.name));
    }
    verdicts.push_back(judge_apart({"it loads, and agrees with its manifest", [&] { load_library(sealed_copy(file)); }},
                                   (config ? config->reconciler : ReconcilerSettings()).call_timeout));
    if (!verdicts.back().fault.empty()) return verdicts;

    // Nothing may be forked once a provider has run here.
    std::ranges::stable_partition(manifest.plugins, [&](const PluginId& id) { return id != launcher; });
    for (const PluginId& id : manifest.plugins) {
        PluginUnderTest(file, id, config, id == launcher ? &*launch : nullptr).examine(verdicts);
    }
    return verdicts;
}

}  // namespace trimtab::tools
