#pragma once

#include <unordered_map>

#include "planner/placement/policy_caller.hpp"

namespace trimtab::planner {

/// Nodes are numbered in the order in which they were added, and a number is never used again.
using NodeNumber = std::uint32_t;

/// The answer to one request.
struct Decision {
    enum class Outcome : std::uint8_t {
        placed,
        full,        ///< not now
        infeasible,  ///< on no running node, even an empty one
    };

    Outcome outcome = Outcome::infeasible;
    NodeNumber node = no_index;  ///< where it runs, or when full, the node to wait for
    std::vector<std::uint32_t> gpus;

    bool placed() const { return outcome == Outcome::placed; }
};

std::string_view name_of(Decision::Outcome outcome);

/// The answer to a gang.
struct GangDecision {
    Decision::Outcome outcome = Decision::Outcome::infeasible;
    std::vector<Decision> bundles;  ///< if placed, one for each single bundle, in the gang's order

    bool placed() const { return outcome == Decision::Outcome::placed; }
};

/// A gang has a decision for each bundle, so whoever reads one refuses more than this.
inline constexpr std::int64_t max_gang_bundles = 100'000;

/// Ties a request to one node, whatever the policy.
enum class Affinity : std::uint8_t {
    none,
    hard,   ///< there or nowhere
    soft,   ///< elsewhere if the node is gone or could never hold it
    spill,  ///< elsewhere also if the node is full
};

struct PlaceOptions {
    NodeNumber preferred = no_index;
    bool repeat = false;  ///< the request has been refused before, so it is no new arrival
    Affinity affinity = Affinity::none;
    NodeNumber target = no_index;  ///< of the affinity; it may have left
};

/// Places requests one at a time with a policy, and tracks what they hold.
class Placer {
public:
    /// A request, with what has been worked out about it. It is good for as long as its placer lives.
    class Shape;
    using ShapeRef = std::shared_ptr<Shape>;

    struct Bundles {
        ShapeRef shape;
        std::int64_t count = 1;
    };

    struct GangShape {
        Strategy strategy = Strategy::pack;
        std::vector<Bundles> bundles;
    };

    /// What it remembers about shapes stays near `cache_bytes`, however many there are.
    Placer(const PluginSpec& policy, Services services, std::size_t cache_bytes = std::size_t{64} << 20);

    /// Its id must be new. Only a running node takes work.
    NodeNumber add(Node node);
    /// Takes a newer state of the node with this id. What was placed on it before must not be released.
    void update(Node node);
    /// The node takes no more work.
    void drain(NodeNumber number);
    /// It does again.
    void resume(NodeNumber number);
    /// From now on this policy places, and `other` is the one that did.
    void swap_policy(PolicyCaller& other);
    /// What was placed on the node goes with it.
    void remove(NodeNumber number);

    /// `no_index` if there is no such node.
    NodeNumber find(std::string_view id) const;
    /// Of all nodes, in order of id.
    std::vector<NodeNumber> numbers() const;
    const std::string& id(NodeNumber number) const { return entries_[number].node->id; }
    /// With what is free on it now.
    const Node& node(NodeNumber number);

    ShapeRef intern(const Request& request);
    static const Request& request_of(const Shape& shape);
    /// Whether the node could take the request now. It asks no policy, and looks at no other node.
    bool fits(Shape& shape, NodeNumber number);
    /// Takes the resources if the request is placed. Throws PluginError.
    Decision place(Shape& shape, PlaceOptions options = {});
    /// Gives back what a placed request took, unless its node has been removed.
    void release(Shape& shape, const Decision& decision);

    /// Takes the resources of every bundle, or leaves no trace. Throws PluginError.
    GangDecision place(const GangShape& gang, bool repeat = false);
    /// Gives back what a placed gang holds on the nodes that are still there.
    void release(const GangShape& gang, const GangDecision& decision);

private:
    /// Small, with the node elsewhere, since every placement and release comes here.
    struct Entry {
        std::unique_ptr<Node> node;  ///< null once removed
        std::uint32_t row = no_index;
        bool behind = false;   ///< `node`'s free amounts are older than the table's
        bool altered = false;  ///< its state is not what it was when the table was built
    };

    /// The nodes that one of a request's selectors allows.
    struct Alternative {
        std::uint32_t shape = no_index;
        std::vector<std::uint8_t> eligible;
    };

    struct RequestHash {
        std::size_t operator()(const Request& request) const;
    };

    std::uint32_t row_of(NodeNumber number) const;
    bool is_eligible(Shape& shape, std::uint32_t row);
    std::optional<Decision> place_on_target(Shape& shape, const PlaceOptions& options);
    NodeTable& emptied_table();
    void refresh_for(const Shape& shape);
    void rebuild();
    void catch_up(Entry& entry);
    std::span<const Need> needs_of(Shape& shape);
    std::span<const Alternative> alternatives_of(Shape& shape);
    std::vector<std::uint8_t> eligible_for(const Shape& shape, const Selector& selector,
                                           std::span<const std::uint8_t> previous) const;
    bool cache_is_full() const;

    PolicyCaller policy_;
    std::size_t cache_bytes_;
    std::vector<Entry> entries_;  ///< by number
    std::map<std::string, NodeNumber, std::less<>> numbers_;
    std::unordered_map<Request, ShapeRef, RequestHash> shapes_;

    // A change of membership only marks the table, so that many changes cost one rebuild.
    bool outdated_ = true;
    std::uint64_t epoch_ = 0;  ///< counts rebuilds
    std::uint64_t fresh_epoch_ =
        0;  ///< of the last table that continued no other; columns and shapes are numbered from it
    std::uint32_t numbered_shapes_ = 0;
    std::unique_ptr<NodeTable> table_;
    std::unique_ptr<NodeTable> emptied_;  ///< the same nodes with nothing on them; made when first needed
    std::vector<NodeNumber> number_of_row_;
    std::vector<std::unique_ptr<Node>> removed_;  ///< the table still points at them
    std::vector<Alternative> alternatives_;
    std::vector<Alternative> previous_alternatives_;  ///< of the table that this one continues
};

}  // namespace trimtab::planner
