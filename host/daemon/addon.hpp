// How a tool takes part in a running daemon, which knows none of them.
#pragma once

#include "host/api/metrics.hpp"
#include "host/api/server.hpp"
#include "host/config/plugin_specs.hpp"
#include "host/loop/control_loop.hpp"
#include "host/model/planner.hpp"

namespace trimtab::host {

/// Parts of the status, by name. HTTP threads call each, several at once. A value that is not `present()` is left out.
using StatusSections = std::map<std::string, std::function<Value()>>;

/// Every call is optional, and comes on the loop's thread.
class Addon {
public:
    virtual ~Addon() = default;

    /// What the loop talks to in place of the cluster that it was given. May be null.
    virtual Cluster* cluster() { return nullptr; }
    /// What the loop talks to in place of a new provider.
    virtual std::shared_ptr<Provider> wrap(const std::string& /*name*/, std::shared_ptr<Provider> provider) {
        return provider;
    }
    virtual StatusSections status_sections() { return {}; }
    /// `sections` are those of the daemon and of every add-on.
    virtual Routes routes(const StatusSections& /*sections*/) { return {}; }

    /// Between ticks.
    virtual void reconfigure(const Config& /*config*/, const PluginSpecs& /*specs*/) {}
    /// After each tick. `planner` is the loop's.
    virtual void ticked(const ControlLoop& /*loop*/, Planner& /*planner*/, Seconds /*began*/) {}
    /// After each check that no tick follows.
    virtual void checked(const ControlLoop& /*loop*/, Planner& /*planner*/, Seconds /*began*/) {}
    /// For each of the loop's events.
    virtual void note(const Event& /*event*/) {}
    virtual void decided(const ScalingDecision& /*decision*/) {}
    /// In order, and before `ticked` or `checked`.
    virtual void worker_changed(const WorkerEvent& /*event*/) {}
    /// After `ticked` or `checked`: the one time when an add-on may change the loop.
    virtual void steer(ControlLoop& /*loop*/) {}
    virtual void stopping() {}
};

/// What an add-on is made from, once the state directory is locked. It may keep all but the first two.
struct AddonContext {
    const Config& config;
    const PluginSpecs& specs;
    Cluster& cluster;  ///< as the add-ons before it have wrapped it
    Metrics& metrics;
    std::function<const Rules&()> rules;  ///< those in force, from the first tick on
    std::function<Services(const std::string& plugin)> services;
};

using AddonFactory = std::function<std::unique_ptr<Addon>(const AddonContext&)>;

}  // namespace trimtab::host
