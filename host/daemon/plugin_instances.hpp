#pragma once

#include "host/config/plugin_specs.hpp"
#include "host/loop/strategies.hpp"
#include "host/model/planner.hpp"

namespace trimtab::host {

/// `earlier` is the planner that the new one replaces, or null.
using PlannerFactory = std::function<std::unique_ptr<Planner>(
    const PluginSpecs&, const std::function<Services(const std::string& name)>& services, const Planner* earlier)>;

/// The daemon's instances of the plugins that one configuration selects.
class PluginInstances {
public:
    struct Factories {
        /// What stands behind the host of the plugin with this name.
        std::function<Services(const std::string& name)> services;
        PlannerFactory planner;
    };

    /// Shares with `earlier` the strategies, connector and providers that are unchanged, so that their work goes on.
    /// One whose spec has no component is resting, and fails every call. Contacts nothing, and throws what the plugins
    /// object to.
    PluginInstances(const Config& config, PluginSpecs specs, const Factories& factories,
                    const PluginInstances* earlier = nullptr);

    using Wrap = std::function<std::shared_ptr<Provider>(const std::string& name, std::shared_ptr<Provider>)>;
    /// Replaces each provider that is not shared with `earlier` by what `wrap` makes of it.
    void wrap_new_providers(const Wrap& wrap);

    /// Whether these specs would make the same instances.
    bool matches(const PluginSpecs& specs) const;
    const PluginSpecs& specs() const { return specs_; }
    Planner& planner() { return *planner_; }
    Strategies& strategies() { return strategies_; }
    Cluster& cluster() const { return *cluster_; }
    std::map<std::string, Provider*> providers() const;

private:
    bool can_keep(const Config& config, const PluginSpec& provider) const;

    PluginSpecs specs_;
    std::vector<NodeType> declared_;
    std::unique_ptr<Planner> planner_;
    Strategies strategies_;
    std::shared_ptr<Cluster> cluster_;
    std::map<std::string, std::shared_ptr<Provider>> providers_;
    std::vector<std::string> new_providers_;
};

/// Forwards to the current connector, so that those who hold it need not know when a reload replaces that.
class CurrentConnector final : public Cluster {
public:
    explicit CurrentConnector(const std::unique_ptr<PluginInstances>& instances) : instances_(instances) {}

    Observation observe(Seconds timeout) override { return instances_->cluster().observe(timeout); }
    Difference check(Seconds timeout) override { return instances_->cluster().check(timeout); }
    void drain(const Drain& drain) override { instances_->cluster().drain(drain); }
    void report(const Report& report, Seconds timeout) override { instances_->cluster().report(report, timeout); }
    NodeType predict(NodeType node_type) override { return instances_->cluster().predict(std::move(node_type)); }

private:
    const std::unique_ptr<PluginInstances>& instances_;
};

}  // namespace trimtab::host
