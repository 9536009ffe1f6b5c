#include "host/daemon/crew.hpp"

#include "host/daemon/threaded_provider.hpp"

namespace trimtab::host {
namespace {

bool alike(const Blueprint& a, const Blueprint& b) {
    return a.component == b.component && a.instance_name == b.instance_name && a.settings == b.settings;
}

std::shared_ptr<Provider> start_provider(const Config& config, const Blueprint& blueprint, Services services) {
    ThreadedProvider::Wake results_ready = services.wake;
    const auto open = [&](ThreadedProvider::Wake wake) {
        services.wake = std::move(wake);
        return configure_provider(config, blueprint, services).provider;
    };
    return std::make_shared<ThreadedProvider>(open, std::move(results_ready));
}

}  // namespace

Crew::Crew(const Config& config, Blueprints blueprints, const Equip& equip, const Crew* earlier)
    : blueprints_(std::move(blueprints)), planner_(blueprints_.policy, blueprints_.scorers, equip("planner")) {
    if (earlier != nullptr && alike(*earlier->blueprints_.cluster, *blueprints_.cluster)) {
        cluster_ = earlier->cluster_;
    } else {
        cluster_ = configure_cluster(config, *blueprints_.cluster, equip(config.cluster->plugin));
    }
    for (const Blueprint& blueprint : blueprints_.providers) {
        const std::string& name = blueprint.instance_name;
        const auto same = [&](const Blueprint& other) { return alike(other, blueprint); };
        if (earlier != nullptr && std::ranges::any_of(earlier->blueprints_.providers, same)) {
            // A spare instance judges the node types, so that an objection disturbs nothing.
            configure_provider(config, blueprint, {});
            providers_[name] = earlier->providers_.at(name);
        } else {
            providers_[name] = start_provider(config, blueprint, equip(name));
        }
    }
}

std::map<std::string, Provider*> Crew::providers() const {
    std::map<std::string, Provider*> providers;
    for (const auto& [name, provider] : providers_) providers[name] = provider.get();
    return providers;
}

}  // namespace trimtab::host
