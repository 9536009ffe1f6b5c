#pragma once

#include "planner/budget.hpp"

namespace trimtab::planner {

/// So many of one want, on one host.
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
    struct Held {
        std::uint32_t item = 0;
        std::uint32_t shape = 0;
        std::int64_t count = 0;

        auto operator<=>(const Held&) const = default;
    };

    struct Batch {
        std::uint32_t type = 0;
        std::int64_t count = 0;
        bool first = false;  ///< of its slice, or a single host
        Bin room;
        std::vector<Held> holds;
    };

    /// Each purchase is added to `receipts`, unless that is null.
    Purchases(const Problem& problem, Budget budget, std::vector<Receipt>* receipts = nullptr)
        : problem_(&problem), budget_(std::move(budget)), receipts_(receipts) {}

    Budget& budget() { return budget_; }
    const Budget& budget() const { return budget_; }
    const std::vector<Batch>& batches() const { return batches_; }

    /// Buys up to `units`, as many as the budget allows and the pending items can fill, and says how many.
    std::int64_t buy(const Purchase& purchase, std::int64_t units, std::span<PendingItem> pending_items);
    /// Puts as much of the pending item as fits into the room left on the batches from `first` on.
    void fill_spare(PendingItem& pending, std::size_t first = 0);
    /// Puts `hosts` in place of the `old` batches, which are left with no hosts, if the budget allows. All are single
    /// hosts, and the new ones of one type.
    bool exchange(std::span<const std::size_t> old, std::vector<Batch> hosts);
    void drop_empty_batches();
    /// Joins the equal batches from `first` on.
    void merge_batches(std::size_t first);
    /// Frees every host, since a minimum is about total size. What the hosts hold stays in the plan.
    void begin_minimum();

    std::vector<std::int64_t> hosts_by_type() const;
    std::vector<Launch> launches() const;

private:
    const Bin& empty_room(std::uint32_t type, bool first) const;
    void add_to(std::size_t batch, std::int64_t hosts, PendingItem& pending, std::int64_t each);

    const Problem* problem_;
    Budget budget_;
    std::vector<Receipt>* receipts_;
    std::vector<Batch> batches_;
};

}  // namespace trimtab::planner
