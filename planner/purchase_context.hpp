#pragma once

#include "planner/purchases.hpp"
#include "planner/type_ranking.hpp"

namespace trimtab::planner {

/// Keeps work on free machines from being worth nothing.
inline constexpr double least_cost = 1e-9;

/// The state that the greedy method and the cost search share while they choose what to buy.
struct PurchaseContext {
    const Problem& problem;
    ScorerChain& scorer_chain;
    const TypeRanking& ranking;
    Purchases& purchases;
    std::span<PendingItem> pending_items;

    std::span<const Need> needs(std::uint32_t pending) const {
        return problem.shapes[pending_items[pending].shape].needs;
    }

    /// How many more of the pending item a host with this packing and room can take, up to `most`.
    std::int64_t room(const Bin& bin, const Packing& packing, std::uint32_t pending, std::int64_t most) const {
        const std::uint32_t apart = pending_items[pending].apart;
        if (apart == no_index) return bin.room(needs(pending), most);
        const auto is_sibling = [&](const Portion& portion) { return pending_items[portion.pending].apart == apart; };
        const std::int64_t fitting = bin.room(needs(pending), std::min<std::int64_t>(most, 1));
        return fitting > 0 && std::ranges::none_of(packing, is_sibling) ? 1 : 0;
    }

    void add_candidate(Candidates& candidates, std::uint32_t type, const Packing& packing) const {
        candidates.add(type);
        for (const Portion& portion : packing) candidates.hold(pending_items[portion.pending].shape, portion.count);
    }
};

/// Indices of pending items.
using Group = std::vector<std::uint32_t>;

}  // namespace trimtab::planner
