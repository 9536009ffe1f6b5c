// The waiting work and the hosts that could take it, with all that is interchangeable grouped together.
#pragma once

#include "planner/node_reuse.hpp"
#include "planner/purchase_context.hpp"

namespace trimtab::planner {

struct SmallProblem {
    struct Kind {
        Items items;
        std::vector<std::int64_t> left;  ///< of each of those
        std::span<const Need> needs;
        std::uint32_t apart = no_index;
        std::int64_t requests = 0;  ///< of demand
        std::int64_t count = 0;     ///< with the bundles of gangs
    };

    struct Gangs {
        std::vector<std::uint32_t> indices;  ///< in the snapshot
        Packing bundles;                     ///< of each; `Portion::pending` is a kind
    };

    struct Hosts {
        Bin room;
        std::vector<std::uint32_t> shapes;  ///< by kind: the one under which it may come here, or `no_index`
        std::vector<std::uint32_t> rows;    ///< if they are nodes
        std::uint32_t type = no_index;      ///< if they are not
        bool first = true;                  ///< of a slice, or single hosts
        std::int64_t count = 0;             ///< 0 if they are still to be bought
        double cost = 0;                    ///< of giving one work, if it would otherwise go
    };

    std::vector<Kind> kinds;
    std::vector<Gangs> gangs;
    std::vector<Hosts> hosts;
    /// Those that may be bought, each with its cost for one unit.
    std::map<std::uint32_t, double> types;
    /// For each shape that no host could hold yet, the types that could.
    std::vector<std::vector<std::uint32_t>> starved;
};

/// Of the real work that is `left` (by item). Nothing if it has too many kinds or hosts, or there is no choice to make.
std::optional<SmallProblem> as_small_problem(const Problem& problem, const TypeRanking& ranking, NodeReuse& reuse,
                                             const Purchases& purchases, std::span<const std::int64_t> left);

/// Whether a host that stays or has been bought could hold a request of the item, once it is empty.
bool has_a_host(const Problem& problem, const Item& item, const NodeReuse& reuse, const Budget& budget);

}  // namespace trimtab::planner
