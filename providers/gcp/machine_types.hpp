#pragma once

#include "providers/gcp/instance_request.hpp"

namespace trimtab::gcp {

/// Looks up machine types and instance templates, each once, since neither can change. Any thread may use it.
class MachineTypes {
public:
    MachineTypes(Host host, google::Api& api) : host_(host), api_(api) {}

    /// Throws Invalid.
    void configure(const std::vector<NodeType>& node_types);

    /// The configured types, with what Compute Engine says of them.
    std::vector<NodeType> describe(const cloud::Stop& stop);
    InstanceRequest request_for(const NodeType& type, const cloud::Stop& stop);

private:
    Json look_up(const std::string& path, const cloud::Stop& stop);
    NodeType describe(const NodeType& type, const cloud::Stop& stop);

    Host host_;
    google::Api& api_;
    std::mutex mutex_;
    std::vector<NodeType> configured_;
    std::map<std::string, Json> found_;
    std::map<std::string, std::string> warned_;
};

}  // namespace trimtab::gcp
