#pragma once

#include "host/loading/instance.hpp"
#include "planner/placement/node_table.hpp"

namespace trimtab::planner {

/// Some equal requests, as abi/policy.h describes them.
struct PolicyQuestion {
    std::span<const Need> needs;
    std::span<const std::uint8_t> eligible;
    std::uint32_t shape = no_index;
    std::uint32_t preferred = no_index;
    std::int64_t count = 1;
    std::int64_t max_per_node = unlimited;
    std::uint32_t flags = 0;
};

/// Asks a policy, and lets through only the picks that can be carried out.
class PolicyCaller {
public:
    PolicyCaller(const PluginSpec& policy, Services services);

    /// One call. The picks name distinct eligible nodes that have room for them; they may cover fewer requests than
    /// asked, and are valid until the next call. Nothing is taken from the table. Throws PluginError.
    std::span<const trimtab_pick> ask(const trimtab_nodes* nodes, const PolicyQuestion& question);
    std::span<const trimtab_pick> ask(NodeTable& table, const PolicyQuestion& question) {
        return ask(table.show(), question);
    }

    /// After a call that placed nothing: the node that the policy would wait for, or `no_index`.
    std::uint32_t queue_on() const { return queue_on_; }

private:
    void check(const Nodes& nodes, const PolicyQuestion& question, std::span<const trimtab_pick> picks);

    Instance instance_;
    trimtab_policy functions_;
    std::vector<trimtab_pick> picks_;
    std::vector<std::uint64_t> picked_in_call_;
    std::uint64_t calls_ = 0;
    std::uint32_t queue_on_ = no_index;
};

}  // namespace trimtab::planner
