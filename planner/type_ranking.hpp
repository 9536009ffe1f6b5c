#pragma once

#include "planner/scorer_chain.hpp"

namespace trimtab::planner {

/// What the scorers think of each type for each shape alone. It tells the search where to look; whatever is bought is
/// still judged as it stands.
class TypeRanking {
public:
    /// Asks about the shapes of these wants, on the types that are `open`.
    TypeRanking(const Problem& problem, ScorerChain& scorer_chain, std::span<const PendingItem> pending_items,
                std::span<const std::uint8_t> open);

    /// Whether the pending item may have a place in a purchase of the type that other work justifies.
    bool may_backfill(const PendingItem& pending, std::uint32_t type) const {
        const std::uint8_t marks = marks_[pending.shape * type_count_ + type];
        return (marks & fits) != 0 && !(pending.has_fallback && (marks & doubtful) != 0);
    }
    /// Whether a host of the type may be bought for this want alone.
    bool justifies(const PendingItem& pending, std::uint32_t type) const {
        return may_backfill(pending, type) && (marks_[pending.shape * type_count_ + type] & accepted) != 0;
    }
    /// Whether a scorer doubts the type or calls it a last resort for this want.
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
    bool cost_decides() const { return cost_decides_; }
    std::size_t scorers_before_cost() const { return verdicts_.scorers_before_cost(); }
    /// What the scorers put on a host of the type, if anything.
    std::optional<double> cost(std::uint32_t type) const;

private:
    enum Mark : std::uint8_t { fits = 1, accepted = 2, doubtful = 4, last_resort = 8 };

    void rank_types(const Candidates& probes);

    std::size_t type_count_;
    std::vector<std::uint8_t> marks_;  ///< by shape and type
    Verdicts verdicts_;
    std::vector<std::uint32_t> samples_;  ///< by type: one of its probes
    std::vector<std::uint32_t> tiers_;
    std::size_t steady_scorers_ = 0;
    bool cost_decides_ = false;
};

}  // namespace trimtab::planner
