#pragma once

#include "host/daemon/addon.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

/// Serves resource requests and live placements. It stands between the loop and the cluster, where it sees every
/// report and adds the live requests to the cluster's own minimum. No call of the loop's waits for a client.
class RequestService final : public Addon, public Cluster {
public:
    /// Keeps a file in the state folder. `services` are for its instance of the policy, and give it its clock.
    RequestService(Cluster& cluster, const Config& config, const PluginSpecs& specs, Services services);
    ~RequestService() override;

    Cluster* cluster() override { return this; }
    void reconfigure(const Config& config, const PluginSpecs& specs) override;
    StatusSections status_sections() override;
    /// It has to outlive their server.
    Routes routes(const StatusSections& sections) override;

    Observation observe(Seconds timeout) override;
    Difference check(Seconds timeout) override;
    void drain(const Drain& drain) override { cluster_.drain(drain); }
    void report(const Report& report, Seconds timeout) override;
    NodeType predict(NodeType node_type) override { return cluster_.predict(std::move(node_type)); }

private:
    struct Impl;

    Cluster& cluster_;
    std::unique_ptr<Impl> impl_;
    std::vector<Demand> own_minimum_;  ///< the cluster's, as last observed
    std::vector<Demand> requested_;    ///< what was added to it
};

}  // namespace trimtab::tools
