#pragma once

#include "planner/purchase_context.hpp"

namespace trimtab::planner {

/// Buys for one item at a time, when the limits have too little room for all the work: the hosts that hold the most
/// for what they take of those limits.
class RoomiestBuyer {
public:
    enum class Aim {
        all_work,  ///< in the best tier, with room for the work that is still expected
        own_work,  ///< in any tier, for this item alone
        none,      ///< only the room on hosts that have been bought
    };

    RoomiestBuyer(const Problem& problem, ScorerChain& scorer_chain, const TypeRanking& ranking, Purchases& purchases);

    /// So many more of the item are still to come; negative once they have had their turn.
    void expect(std::uint32_t item, std::int64_t count);
    void buy_for(PendingItem& pending, Aim aim);
    /// Whether the item's types may not be bought for some other work, which therefore must not take its place.
    bool has_first_claim(std::uint32_t item) const;

private:
    /// `no_index` if there is none.
    std::uint32_t best_type(const PendingItem& pending, Aim aim, std::span<const std::uint32_t> refused) const;
    /// How many of the requests one unit of the type is good for.
    double yield(const PendingItem& pending, std::uint32_t type, Aim aim) const;
    void buy_ahead(PendingItem& pending);
    /// False if a scorer or a limit refuses.
    bool buy(PendingItem& pending, std::uint32_t type, std::int64_t units);
    Purchase unit_for(const PendingItem& pending, std::uint32_t type) const;

    const Problem& problem_;
    ScorerChain& scorer_chain_;
    const TypeRanking& ranking_;
    Purchases& purchases_;
    std::vector<double> expected_;  ///< by type: the requests to come that it may be bought for
    double expected_apart_ = 0;     ///< bundles of STRICT_SPREAD gangs, less the room bought ahead for them
};

}  // namespace trimtab::planner
