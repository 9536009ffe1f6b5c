// What EC2 can tell of a node type: its resources, its labels and the quota that it draws on.
#pragma once

#include "ec2.hpp"

namespace trimtab::aws {

/// Any thread may use it.
class NodeTypes {
public:
    NodeTypes(const Context& context, Ec2& ec2);

    void configure(const std::vector<NodeType>& node_types);

    /// Asks EC2 at first, and again now and then, since a launch template can change. Throws CloudError.
    std::vector<NodeType> describe(const Stop& stop);

private:
    struct Entry {
        NodeType declared;
        std::optional<NodeType> described;
        double stale_at = 0;
    };

    void refresh(Entry& entry, const Stop& stop);
    NodeType outline(const NodeType& declared, const Value& launch) const;

    Host host_;
    std::string name_;
    std::string region_;
    Texts zones_;
    Ec2& ec2_;

    std::mutex mutex_;
    std::map<std::string, Entry> entries_;
};

}  // namespace trimtab::aws
