#include "host/daemon/plugin_instances.hpp"

#include "host/daemon/threaded_provider.hpp"

namespace trimtab::host {
namespace {

constexpr const char* why_resting = "its plugin is set aside after a fault";

class RestingCluster final : public Cluster {
public:
    Observation observe(Seconds /*timeout*/) override { throw std::runtime_error(why_resting); }
    void drain(const Drain& /*drain*/) override { throw std::runtime_error(why_resting); }
};

class RestingProvider final : public Provider {
public:
    /// What is known of its types is kept, since it may be the one to supply them.
    ProviderTraits configure(const std::vector<NodeType>& /*node_types*/) override { return {.supplies_types = true}; }
    void submit(const Operation& /*operation*/) override { throw Invalid("", why_resting); }
    std::vector<Result> poll() override { return {}; }
};

bool alike(const PluginSpec& a, const PluginSpec& b) {
    return a.component == b.component && a.instance_name == b.instance_name && a.settings == b.settings;
}

std::shared_ptr<Provider> start_provider(const Config& config, const PluginSpec& spec, Services services) {
    if (spec.component == nullptr) return std::make_shared<RestingProvider>();
    ThreadedProvider::Wake results_ready = services.wake;
    const auto open = [&](ThreadedProvider::Wake wake) {
        services.wake = std::move(wake);
        return configure_provider(config, spec, services).provider;
    };
    return std::make_shared<ThreadedProvider>(open, std::move(results_ready));
}

}  // namespace

PluginInstances::PluginInstances(const Config& config, PluginSpecs specs, const Factories& factories,
                                 const PluginInstances* earlier)
    : specs_(std::move(specs)),
      declared_(config.rules.node_types),
      planner_(factories.planner(specs_, factories.services, earlier != nullptr ? earlier->planner_.get() : nullptr)),
      strategies_(specs_.strategies, factories.services, earlier != nullptr ? &earlier->strategies_ : nullptr) {
    if (earlier != nullptr && alike(*earlier->specs_.cluster, *specs_.cluster)) {
        cluster_ = earlier->cluster_;
    } else if (specs_.cluster->component == nullptr) {
        cluster_ = std::make_shared<RestingCluster>();
    } else {
        cluster_ = configure_cluster(config, *specs_.cluster, factories.services(config.cluster->plugin));
    }
    for (const PluginSpec& spec : specs_.providers) {
        const std::string& name = spec.instance_name;
        std::shared_ptr<Provider>& provider = providers_[name];
        if (earlier != nullptr && earlier->can_keep(config, spec)) {
            provider = earlier->providers_.at(name);
            continue;
        }
        provider = start_provider(config, spec, factories.services(name));
        new_providers_.push_back(name);
    }
}

void PluginInstances::wrap_new_providers(const Wrap& wrap) {
    for (const std::string& name : new_providers_) providers_[name] = wrap(name, providers_[name]);
}

bool PluginInstances::can_keep(const Config& config, const PluginSpec& provider) const {
    if (std::ranges::none_of(specs_.providers, [&](const PluginSpec& own) { return alike(own, provider); })) {
        return false;
    }
    if (provider.component == nullptr) return true;
    // A spare instance judges the node types, so that an objection disturbs nothing.
    if (!configure_provider(config, provider, {}).traits.supplies_types) return true;
    // What it has said of a type that is now gone or redefined must not be acted on until its next list.
    return std::ranges::all_of(declared_, [&](const NodeType& old) {
        const NodeType* type = config.rules.find_type(old.name);
        return old.provider != provider.instance_name ||
               (type != nullptr && type->provider == old.provider && type->launch == old.launch &&
                type->instance_type == old.instance_type);
    });
}

bool PluginInstances::matches(const PluginSpecs& specs) const {
    return alike(specs_.policy, specs.policy) && alike(*specs_.cluster, *specs.cluster) &&
           std::ranges::equal(specs_.scorers, specs.scorers, alike) &&
           std::ranges::equal(specs_.strategies, specs.strategies, alike) &&
           std::ranges::equal(specs_.providers, specs.providers, alike);
}

std::map<std::string, Provider*> PluginInstances::providers() const {
    std::map<std::string, Provider*> providers;
    for (const auto& [name, provider] : providers_) providers[name] = provider.get();
    return providers;
}

}  // namespace trimtab::host
