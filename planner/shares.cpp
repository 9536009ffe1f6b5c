#include "planner/shares.hpp"

#include <cmath>

#include "planner/buying.hpp"

namespace trimtab::planner {
namespace {

/// From a pool's plan of more units than this, several are taken at a time.
constexpr std::int64_t most_steps = 16'384;

/// A type's group in each split.
using PoolKey = std::vector<std::uint32_t>;

/// How much each group has, of what exists and what has been bought.
class GroupTotals {
public:
    GroupTotals(const Problem& problem, const std::vector<Split>& splits, const Budget& budget) : splits_(splits) {
        for (const Split& split : splits) {
            std::vector<Total>& totals = totals_.emplace_back(split.shares.size());
            for (std::uint32_t type = 0; type < split.shares.size(); ++type) {
                const trimtab_share& share = split.shares[type];
                if (share.group == no_index) continue;
                Total& total = totals[share.group];
                total.weight = std::max(total.weight, share.weight);
                total.unit = std::min(total.unit, share.amount * static_cast<double>(problem.offers[type].type->hosts));
            }
        }
        for (std::uint32_t type = 0; type < problem.offers.size(); ++type) add(type, budget.hosts(type));
    }

    void add(std::uint32_t type, std::int64_t hosts) {
        for (std::size_t split = 0; split < splits_.size(); ++split) {
            const trimtab_share& share = splits_[split].shares[type];
            if (share.group != no_index) totals_[split][share.group].held += share.amount * static_cast<double>(hosts);
        }
    }

    /// An earlier split decides first.
    bool further_behind(const PoolKey& pool, const PoolKey& rival) const {
        for (std::size_t split = 0; split < splits_.size(); ++split) {
            const double ours = fill(split, pool[split]);
            const double theirs = fill(split, rival[split]);
            if (ours != theirs) return ours < theirs;
        }
        return false;
    }

private:
    struct Total {
        double weight = 0;
        double unit = HUGE_VAL;  ///< the least that can be added
        double held = 0;
    };

    /// Counting half of the next unit rounds each share to the nearest, as in Sainte-Laguë's method.
    double fill(std::size_t split, std::uint32_t group) const {
        if (group == no_index) return HUGE_VAL;
        const Total& total = totals_[split][group];
        return (total.held + total.unit / 2) / total.weight;
    }

    const std::vector<Split>& splits_;
    std::vector<std::vector<Total>> totals_;
};

/// Some of a pool's types, and their plan for some of the work.
class Pool {
public:
    Pool(const PurchaseContext& context, const Group& work, PoolKey key, std::vector<std::uint32_t> types)
        : context_(&context), work_(&work), key_(std::move(key)), types_(std::move(types)) {}

    const PoolKey& key() const { return key_; }

    /// Lower for the pool that is preferred when shares do not decide.
    std::pair<std::uint32_t, double> preference() const {
        std::pair best(no_index, HUGE_VAL);
        for (const std::uint32_t type : types_) {
            best = std::min(best, {context_->ranking.tier(type), context_->ranking.cost(type).value_or(HUGE_VAL)});
        }
        return best;
    }

    /// False if it can take none of the work.
    bool buy_next(GroupTotals& totals) {
        if (buy_planned(totals)) return true;
        plan();
        return buy_planned(totals);
    }

private:
    struct Row {
        Receipt planned;
        std::uint32_t tier = 0;
        bool scarce = false;  ///< the plan would take more of its type if it could
        std::int64_t taken = 0;

        /// Only a part of the plan will be bought: the best types first, and the rest in the planned proportions.
        auto turn() const {
            return std::tuple(tier, !scarce, static_cast<double>(taken + 1) / static_cast<double>(planned.count));
        }
    };

    void plan() {
        std::vector<PendingItem> pending_items(context_->pending_items.begin(), context_->pending_items.end());
        for (PendingItem& pending : pending_items) pending.left = 0;
        for (const std::uint32_t index : *work_) pending_items[index].left = context_->pending_items[index].left;
        std::vector<Receipt> receipts;
        Purchases trial(context_->problem, context_->purchases.budget(), &receipts);
        trial.budget().restrict_to(types_);
        buy_by_rank({context_->problem, context_->scorer_chain, context_->ranking, trial, pending_items});

        std::int64_t units = 0;
        for (Receipt& receipt : receipts) {
            const std::uint32_t type = receipt.unit.type;
            units += receipt.count;
            rows_.push_back({std::move(receipt), context_->ranking.tier(type), trial.budget().units(type) == 0});
        }
        step_ = 1 + units / most_steps;
    }

    /// Drops the rows whose work has gone to other pools.
    bool buy_planned(GroupTotals& totals) {
        while (!rows_.empty()) {
            const auto row = std::ranges::min_element(rows_, {}, &Row::turn);
            const Purchase& unit = row->planned.unit;
            const std::int64_t wanted = std::min(step_, row->planned.count - row->taken);
            const std::int64_t bought = context_->purchases.buy(unit, wanted, context_->pending_items);
            totals.add(unit.type, bought * context_->problem.offers[unit.type].type->hosts);
            row->taken += bought;
            if (bought > 0) return true;
            rows_.erase(row);
        }
        return false;
    }

    const PurchaseContext* context_;
    const Group* work_;
    PoolKey key_;
    std::vector<std::uint32_t> types_;
    std::vector<Row> rows_;
    std::int64_t step_ = 1;
};

class ShareBuyer {
public:
    explicit ShareBuyer(const PurchaseContext& context)
        : context_(context),
          splits_(context.scorer_chain.splits()),
          totals_(context.problem, splits_, context.purchases.budget()),
          keys_(context.problem.offers.size()) {
        for (const Split& split : splits_) {
            for (std::size_t type = 0; type < keys_.size(); ++type) keys_[type].push_back(split.shares[type].group);
        }
    }

    /// Work whose types run out has others to choose from in the next pass.
    void run() {
        const std::size_t first_new = context_.purchases.batches().size();
        for (std::size_t batches = no_index; batches != context_.purchases.batches().size();) {
            batches = context_.purchases.batches().size();
            for (const Choice& choice : choices()) serve(choice);
        }
        context_.purchases.compact(first_new);
    }

private:
    /// Work that can go to the same pools.
    struct Choice {
        Group work;
        std::set<std::uint32_t> types;
        std::size_t pools = 0;
    };

    /// Shares choose only among the types that earlier scorers like best, and last resorts come after all others.
    std::vector<std::uint32_t> best_types(const PendingItem& pending, const std::vector<std::uint32_t>& open) const {
        const TypeRanking& ranking = context_.ranking;
        std::vector<std::uint32_t> best;
        for (const std::uint32_t type : open) {
            if (!ranking.justifies(pending, type)) continue;
            std::partial_ordering order = std::partial_ordering::greater;
            if (!best.empty()) order = ranking.compare(type, best.front(), splits_.front().scorer);
            if (std::is_eq(order))
                order = ranking.is_last_resort(pending, best.front()) <=> ranking.is_last_resort(pending, type);
            if (std::is_gt(order)) best.clear();
            if (std::is_gteq(order)) best.push_back(type);
        }
        return best;
    }

    /// The work with the fewest pools comes first, so that the rest can make up for where it had to go.
    std::vector<Choice> choices() const {
        std::vector<std::uint32_t> open;
        for (std::uint32_t type = 0; type < keys_.size(); ++type) {
            if (context_.purchases.budget().units(type) > 0) open.push_back(type);
        }
        std::map<std::set<PoolKey>, Choice> by_pools;
        for (std::uint32_t index = 0; index < context_.pending_items.size(); ++index) {
            if (context_.pending_items[index].left == 0) continue;
            const std::vector<std::uint32_t> types = best_types(context_.pending_items[index], open);
            std::set<PoolKey> pools;
            for (const std::uint32_t type : types) pools.insert(keys_[type]);
            Choice& choice = by_pools[pools];
            choice.work.push_back(index);
            choice.types.insert(types.begin(), types.end());
            choice.pools = pools.size();
        }
        std::vector<Choice> sorted;
        sorted.reserve(by_pools.size());
        for (auto& [pools, choice] : by_pools) sorted.push_back(std::move(choice));
        std::ranges::stable_sort(sorted, {}, &Choice::pools);
        return sorted;
    }

    void serve(const Choice& choice) {
        std::map<PoolKey, std::vector<std::uint32_t>> types;
        for (const std::uint32_t type : choice.types) types[keys_[type]].push_back(type);
        std::vector<Pool> pools;
        pools.reserve(types.size());
        for (const auto& [key, members] : types) pools.emplace_back(context_, choice.work, key, members);
        std::ranges::stable_sort(pools, {}, &Pool::preference);

        const auto waits = [&](std::uint32_t index) { return context_.pending_items[index].left > 0; };
        const auto behind = [&](const Pool& a, const Pool& b) { return totals_.further_behind(a.key(), b.key()); };
        while (!pools.empty() && std::ranges::any_of(choice.work, waits)) {
            const std::size_t first_new = context_.purchases.batches().size();
            const auto pool = std::ranges::min_element(pools, behind);
            if (!pool->buy_next(totals_)) pools.erase(pool);
            for (const std::uint32_t index : choice.work)
                context_.purchases.fill_spare(context_.pending_items[index], first_new);
            for (PendingItem& pending : context_.pending_items) context_.purchases.fill_spare(pending, first_new);
        }
    }

    const PurchaseContext& context_;
    const std::vector<Split>& splits_;
    GroupTotals totals_;
    std::vector<PoolKey> keys_;  ///< by type
};

}  // namespace

void buy_in_shares(const PurchaseContext& context) {
    ShareBuyer(context).run();
}

}  // namespace trimtab::planner
