#pragma once

#include "planner/budget.hpp"

namespace trimtab::planner {

/// What the scorers think of each type for each shape alone. It tells the search where to look; whatever is bought is
/// still judged as it stands.
class TypeRanking {
public:
    /// Asks about the shapes of these items, on the types that the budget has room for.
    TypeRanking(const Problem& problem, ScorerChain& scorer_chain, std::span<const PendingItem> pending_items,
                const Budget& budget);

    /// Whether the pending item may have a place in a purchase of the type that other work justifies.
    bool may_backfill(const PendingItem& pending, std::uint32_t type) const {
        const std::uint8_t marks = marks_[pending.shape * type_count_ + type];
        return (marks & fits) != 0 && !(pending.has_fallback && (marks & doubtful) != 0);
    }
    /// Whether a host of the type may be bought for this item alone.
    bool justifies(const PendingItem& pending, std::uint32_t type) const {
        return may_backfill(pending, type) && (marks_[pending.shape * type_count_ + type] & accepted) != 0;
    }
    /// Whether some work that the type could hold may not have it bought.
    bool is_restricted(std::uint32_t type) const { return restricted_[type] != 0; }
    /// Whether a scorer doubts the type or calls it a last resort for this item.
    bool is_last_resort(const PendingItem& pending, std::uint32_t type) const {
        return (marks_[pending.shape * type_count_ + type] & last_resort) != 0;
    }
    /// Greater if the first so many scorers prefer `type`.
    std::partial_ordering compare(std::uint32_t type, std::uint32_t rival, std::size_t scorers) const {
        return verdicts_.compare(samples_[type], verdicts_, samples_[rival], 0, scorers);
    }

    /// Types in the same tier are equal to the leading scorers, those whose ranks depend on the type alone. Tier 0 is
    /// the best.
    std::uint32_t tier(std::uint32_t type) const { return tiers_[type]; }
    /// Whether a candidate ranks as its type's tier promised.
    bool in_tier(const Verdicts& verdicts, std::uint32_t candidate, std::uint32_t type) const;
    /// Whether cost is all that is left to choose by within a tier.
    bool cost_decides() const { return before_cost_ > 0 && steady_scorers_ == before_cost_; }
    /// What the scorers put on a host of the type, if anything.
    std::optional<double> cost(std::uint32_t type) const;

private:
    enum Mark : std::uint8_t { fits = 1, accepted = 2, doubtful = 4, last_resort = 8 };

    void note(const Candidates& probes, const Verdicts& verdicts);
    void rank_types();

    std::size_t type_count_;
    std::vector<std::uint8_t> marks_;       ///< by shape and type
    std::vector<std::uint8_t> restricted_;  ///< by type
    Verdicts verdicts_;
    std::vector<std::uint32_t> samples_;  ///< by type: one of its probes
    std::vector<std::uint32_t> tiers_;
    std::size_t steady_scorers_ = 0;
    std::size_t before_cost_ = 0;
};

}  // namespace trimtab::planner
