#pragma once

#include "planner/budget.hpp"
#include "planner/first_fit.hpp"

namespace trimtab::planner {

/// So many of one pending item, on one host.
struct Portion {
    std::uint32_t pending = 0;
    std::int64_t count = 0;

    auto operator<=>(const Portion&) const = default;
};

/// What one host holds, in the order in which it was filled: GPU shares may not fit in another.
using Packing = std::vector<Portion>;

/// A unit to buy: a single host, or the hosts of a slice with the first one in front.
struct Purchase {
    struct Hosts {
        std::int64_t count = 1;
        Packing packing;
    };

    std::uint32_t type = 0;
    std::vector<Hosts> hosts;
};

/// Equal units that were bought together.
struct Receipt {
    Purchase unit;
    std::int64_t count = 0;
};

/// The hosts that the plan launches, kept as batches of equal ones so that no work grows with their number.
class Purchases {
public:
    struct Batch {
        std::uint32_t type = 0;
        std::int64_t count = 0;
        bool first = false;  ///< of its slice, or a single host
        std::vector<Held> holds;
    };

    /// Each purchase is added to `receipts`, unless that is null.
    Purchases(const Problem& problem, Budget budget, std::vector<Receipt>* receipts = nullptr)
        : problem_(problem), budget_(std::move(budget)), receipts_(receipts) {}

    Budget& budget() { return budget_; }
    const Budget& budget() const { return budget_; }
    const std::vector<Batch>& batches() const { return batches_; }
    const Bin& empty_room(std::uint32_t type, bool first) const;

    /// Buys up to `units`, as many as the budget allows and the pending items can fill, and says how many.
    std::int64_t buy(const Purchase& purchase, std::int64_t units, std::span<PendingItem> pending_items);
    /// Buys whole units until there are this many more hosts. False if the limits allow fewer.
    bool buy_empty(std::uint32_t type, std::int64_t hosts);
    /// Gives empty hosts the work of `wanted`. False if they are too few, or it does not fit.
    bool fill_empty(Batch wanted);
    /// Puts as much of the pending item as fits into the room left on the batches from `first` on.
    void fill_spare(PendingItem& pending, std::size_t first = 0);
    /// The same for bundles that keep apart, on the emptiest of the first few batches with room.
    void fill_emptiest(PendingItem& pending);

    /// All that is done after this can be undone by `roll_back`, until the next call.
    void set_savepoint();
    void roll_back();

    /// Puts `hosts` in place of the `old` batches, which are left with no hosts, if the budget allows. All are single
    /// hosts, and the new ones of one type.
    bool exchange(std::span<const std::size_t> old, std::vector<Batch> hosts);
    /// Drops the batches from `first` on that have no hosts, and joins the equal ones.
    void compact(std::size_t first);
    /// Frees every host, since a minimum is about total size. What the hosts hold stays in the plan.
    void begin_minimum();

    std::vector<std::int64_t> hosts_by_type() const;
    std::vector<Launch> launches() const;

private:
    /// A batch as it was before a change.
    struct Undo {
        std::uint32_t batch = 0;
        std::int64_t count = 0;
        Bin room;
    };

    struct Savepoint {
        Budget budget;
        std::uint32_t batches = 0;
        std::vector<Undo> changes;
    };

    bool holds_sibling(std::uint32_t batch, const PendingItem& pending) const;
    template <class Visit>
    void each_with_room(const PendingItem& pending, std::size_t first, Visit visit);
    std::uint32_t add(Batch batch, Bin room);
    void add_to(std::uint32_t batch, std::int64_t hosts, Held each);

    const Problem& problem_;
    Budget budget_;
    std::vector<Receipt>* receipts_;
    std::vector<Batch> batches_;
    FirstFit rooms_;                         ///< by batch, tagged with the type
    std::vector<FirstFit::Cursor> cursors_;  ///< by shape
    std::optional<Savepoint> savepoint_;
};

}  // namespace trimtab::planner
