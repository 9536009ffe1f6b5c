// The question that the cost search answers: which hosts, of types that the scorers rank alike, hold this work for the
// least money.
#pragma once

#include "planner/purchase_context.hpp"

namespace trimtab::planner {

/// A host of one type with some work on it. Here `Portion::pending` is the index of a kind.
struct Pattern {
    std::uint32_t type = 0;
    Packing packing;
    double cost = 0;
};

struct Batch {
    Pattern pattern;
    std::int64_t count = 0;
};

/// Pending items that are interchangeable on a host, so that 500 gangs do not make 500 rows.
struct Kind {
    Group pending_items;
    std::uint32_t shape = 0;
    std::span<const Need> needs;
    Amounts::Common common{};  ///< of those
    std::int64_t count = 0;
    std::int64_t per_host = unlimited;
    std::uint32_t spread_group = no_index;  ///< kinds with the same value never share a host
    double value = 0;                       ///< the least that one costs on a host full of its kind
    std::int64_t usual_copies = 1;          ///< on that host
    bool has_alternative = false;           ///< a worse tier could hold it
};

class CoverProblem {
public:
    /// Whether work may fill hosts that could not be bought for it alone, and so affect their size.
    enum class Backfill { allowed, refused };

    /// Takes the part of the group that single, costed hosts of the tier can serve.
    CoverProblem(PurchaseContext& context, const Group& group, std::uint32_t tier, Backfill backfill);

    const std::vector<Kind>& kinds() const { return kinds_; }
    /// The cheapest first.
    const std::vector<std::uint32_t>& types() const { return types_; }
    /// Of all configured types: the size of a table by type.
    std::size_t type_count() const { return costs_.size(); }
    /// By kind.
    std::vector<std::int64_t> counts() const;
    /// What the requests of these kinds that strategies hold back would cost.
    double held_value() const;
    const Bin& host(std::uint32_t type) const { return context_.problem.offers[type].first_host; }
    /// What a host of the type usually costs; `apply_scorers` gives a pattern's own cost.
    double cost(std::uint32_t type) const { return costs_[type]; }

    bool may_hold(std::uint32_t type, std::uint32_t kind) const { return access(type, kind) != Access::none; }
    bool justifies(std::uint32_t type, std::uint32_t kind) const { return access(type, kind) == Access::justifies; }
    bool has_backfill() const { return std::ranges::find(access_, Access::backfills) != access_.end(); }

    /// How many of a kind that is not yet in the packing can join it, up to `most`.
    std::int64_t room(const Bin& bin, const Packing& packing, std::uint32_t kind, std::int64_t most) const {
        const Kind& added = kinds_[kind];
        if (!bin.may_hold(added.common)) return 0;
        const std::int64_t fitting = bin.room(added.needs, std::min(most, added.per_host));
        if (fitting == 0 || added.spread_group == no_index) return fitting;
        const auto is_sibling = [&](const Portion& portion) {
            return kinds_[portion.pending].spread_group == added.spread_group;
        };
        return std::ranges::any_of(packing, is_sibling) ? 0 : fitting;
    }
    /// Whether one host of the type holds the packing, and may be bought for it.
    bool holds(std::uint32_t type, const Packing& packing) const;

    /// Shows the patterns to the scorers: sets their costs, and drops those that are vetoed or rank out of the tier.
    void apply_scorers(std::vector<Pattern>& patterns) const;
    /// Of patterns that cost the same, the one that the scorers after cost prefer.
    std::size_t preferred(const std::vector<Pattern>& patterns) const;
    /// Puts the batches into the purchases, as far as the budget and the scorers allow.
    void buy(const std::vector<Batch>& batches);

private:
    enum class Access : std::uint8_t { none, backfills, justifies };

    Access access(std::uint32_t type, std::uint32_t kind) const { return access_[type * kinds_.size() + kind]; }
    const PendingItem& sample(const Kind& kind) const { return context_.pending_items[kind.pending_items.front()]; }
    void sort_into_kinds(const Group& group);
    void estimate_value(Kind& kind, std::uint32_t tier) const;
    /// Valid until the next call.
    const Verdicts& score(const std::vector<Pattern>& patterns) const;
    bool dominates(std::uint32_t type, std::uint32_t rival, std::span<const std::uint32_t> columns) const;
    void drop_minor_kinds();
    void drop_needless_types();

    PurchaseContext& context_;
    std::vector<std::uint32_t> types_;
    std::vector<double> costs_;
    std::vector<Kind> kinds_;
    std::vector<Access> access_;
    // Kept for their memory.
    mutable Candidates candidates_;
    mutable Verdicts verdicts_;
};

}  // namespace trimtab::planner
