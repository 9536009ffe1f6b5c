// A snapshot in the planner's terms: names interned, and work reduced to counted shapes.
#pragma once

#include <deque>

#include "host/model/plan.hpp"
#include "host/model/rules.hpp"
#include "planner/bin.hpp"
#include "planner/placement/node_table.hpp"

namespace trimtab::planner {

/// A node type at its real size.
struct Offer {
    const NodeType* type = nullptr;
    Resources size;  ///< of every host, in the resources that the type declares
    Bin first_host;  ///< with the leader's resources
    Bin other_host;
    Labels labels;  ///< the declared and the learned ones

    bool has_leader() const { return type->hosts > 1 || !type->leader_resources.empty(); }
};

/// One kind of request under one selector.
struct Shape {
    std::vector<Need> needs;
    Selector selector;
    std::vector<std::uint8_t> fits;  ///< by type: whether its empty first host could hold one
    std::size_t type_count = 0;      ///< how many types it fits
};

/// Equal requests that wait: a row of demand, a gang's bundle, or a whole STRICT_PACK gang.
struct Item {
    WorkRef work;
    std::int64_t count = 0;
    std::vector<std::uint32_t> shapes;  ///< in order of preference
    std::uint32_t apart = no_index;     ///< requests with the same value never share a host
    bool stuck = false;
};

/// What is left of an item, under the selector that is being tried.
struct PendingItem {
    std::uint32_t item = 0;
    std::uint32_t shape = 0;
    std::uint32_t apart = no_index;
    bool has_fallback = false;  ///< so it passes over types that are probably sold out
    std::int64_t left = 0;
};

class Problem {
public:
    Problem(const Rules& given_rules, const Snapshot& given_snapshot);

    /// The index in the snapshot of a row of the table.
    std::uint32_t node_index(std::uint32_t row) const;
    /// A configured type's index, or `no_index`.
    std::uint32_t type_index(std::string_view name) const;
    bool expired(std::uint32_t node) const { return snapshot.nodes[node].expired(); }
    /// Whether nothing of what the node's type declares is in use.
    bool unused(std::uint32_t node) const;
    /// Whether the node is draining, and has no work to wait for.
    bool about_to_go(std::uint32_t node) const;
    /// Whether the type would hold the needs if its hosts were as large as declared. Labels are not looked at.
    bool fits_as_declared(std::span<const Need> needs, const Offer& offer) const;
    /// Whether the node, were it empty, could hold a request of the shape.
    bool could_hold(std::uint32_t row, const Shape& shape) const {
        return table.could_hold(row, shape.needs) && selects(shape.selector, table.node(row).labels);
    }
    /// What `count` of an item are in the plan's terms.
    void append_holds(std::vector<Hold>& holds, std::uint32_t item, std::int64_t count) const;

    const Rules& rules;
    const Snapshot& snapshot;

private:
    std::vector<const Node*> usable_nodes();
    void add_items();
    void add_gang(std::uint32_t index);
    void add_item(Item item, const Request& request);
    void add_offers();
    std::vector<Amount> amounts(const Resources& size, const Resources& extra = {}) const;

    LearnedSizes sizes_;
    LearnedUndeclared undeclared_;
    std::map<std::string_view, std::uint32_t> type_indices_;
    /// Copies of the hosts that are not as the snapshot says: they are cordoned, or will join as their type has shown.
    std::deque<Node> resized_;
    std::map<const Node*, std::uint32_t> resized_indices_;
    std::map<std::pair<Resources, Selector>, std::uint32_t> shape_indices_;

public:
    std::vector<std::uint32_t> node_types;  ///< by node of the snapshot; `no_index` if not configured
    NodeTable table;                        ///< every node but the draining ones
    std::vector<Offer> offers;              ///< in step with the rules' node types
    std::vector<Shape> shapes;
    std::vector<Item> items;  ///< the hardest to place first
};

}  // namespace trimtab::planner
