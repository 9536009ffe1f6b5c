#include "planner/greedy.hpp"

#include <cmath>
#include <limits>

namespace trimtab::planner {
namespace {

/// Each purchase goes through all the items in view, so more than this many are dealt with a few at a time.
constexpr std::size_t most_items_at_once = 256;
constexpr std::size_t items_per_turn = 32;

class Greedy {
public:
    explicit Greedy(PurchaseContext& context)
        : context_(context),
          in_group_(context.pending_items.size()),
          values_(context.pending_items.size()),
          taken_(context.pending_items.size()) {}

    /// `in_view` includes the group. Its other items may fill the hosts.
    void buy_for(std::span<const std::uint32_t> group, std::span<const std::uint32_t> in_view) {
        const auto waits = [&](std::uint32_t pending) { return context_.pending_items[pending].left > 0; };
        for (const std::uint32_t pending : group) in_group_[pending] = 1;
        lines_.clear();
        for (std::uint32_t type = 0; type < context_.problem.offers.size(); ++type) {
            if (context_.purchases.budget().units(type) > 0) lines_.push_back({fill_order(type, in_view), {type}});
        }
        estimate_values(in_view);
        while (std::ranges::any_of(group, waits) && (buy_best(mixed_units()) || buy_best(pure_units()))) {
        }
    }

private:
    /// A type's best unit so far. It stays good for as long as enough of its work waits.
    struct Line {
        Group order;
        Purchase unit;
    };

    /// The group's own work first, and of that what the type may be bought for.
    Group fill_order(std::uint32_t type, std::span<const std::uint32_t> in_view) const {
        Group order;
        for (const std::uint32_t pending : in_view) {
            if (context_.pending_items[pending].left > 0 &&
                context_.ranking.may_backfill(context_.pending_items[pending], type))
                order.push_back(pending);
        }
        put_large_shares_first(order);
        // What only a slice's first host can hold must not find it full of work that any host could.
        const Bin& other_host = context_.problem.offers[type].other_host;
        std::ranges::stable_partition(
            order, [&](std::uint32_t pending) { return other_host.room(context_.needs(pending), 1) == 0; });
        std::ranges::stable_partition(order, [&](std::uint32_t pending) {
            return in_group_[pending] != 0 && context_.ranking.justifies(context_.pending_items[pending], type);
        });
        return order;
    }

    /// Small shares would crowd one device and leave gaps on the others. Only shares change places.
    void put_large_shares_first(Group& order) const {
        const auto share = [&](std::uint32_t pending) {
            const auto needs = context_.needs(pending);
            const auto gpu = std::ranges::find(needs, column::gpu, &Need::column);
            return gpu != needs.end() && gpu->amount < one ? gpu->amount : 0;
        };
        Group shares;
        std::ranges::copy_if(order, std::back_inserter(shares),
                             [&](std::uint32_t pending) { return share(pending) > 0; });
        std::ranges::stable_sort(shares, std::greater{}, share);
        auto next = shares.begin();
        for (std::uint32_t& pending : order) {
            if (share(pending) > 0) pending = *next++;
        }
    }

    /// A request is worth the least that its share of a host costs anywhere.
    void estimate_values(std::span<const std::uint32_t> in_view) {
        for (const std::uint32_t pending : in_view) values_[pending] = std::numeric_limits<double>::infinity();
        for (const Line& line : lines_) {
            const Bin& host = context_.problem.offers[line.unit.type].first_host;
            const double cost = std::max(context_.ranking.cost(line.unit.type).value_or(0), least_cost);
            for (const std::uint32_t pending : line.order) {
                double share = least_cost;
                for (const Need& need : context_.needs(pending)) {
                    share = std::max(share, to_units(need.amount) / to_units(host.free(need.column)));
                }
                values_[pending] = std::min(values_[pending], cost * share);
            }
        }
    }

    Purchase fill(std::uint32_t type, std::span<const std::uint32_t> order) {
        const Offer& offer = context_.problem.offers[type];
        Purchase unit{type};
        for (std::int64_t hosts_left = offer.type->hosts; hosts_left > 0;) {
            Bin bin = unit.hosts.empty() ? offer.first_host : offer.other_host;
            Purchase::Hosts hosts{unit.hosts.empty() ? 1 : hosts_left};
            for (const std::uint32_t pending : order) {
                const std::int64_t left = context_.pending_items[pending].left - taken_[pending];
                const std::int64_t count = left > 0 ? context_.room(bin, hosts.packing, pending, left) : 0;
                if (count == 0) continue;
                bin.take(context_.needs(pending), count);
                hosts.packing.push_back({pending, count});
                hosts.count = std::min(hosts.count, left / count);
            }
            for (const Portion& portion : hosts.packing) taken_[portion.pending] += portion.count * hosts.count;
            hosts_left -= hosts.count;
            unit.hosts.push_back(std::move(hosts));
        }
        for (const auto& hosts : unit.hosts) {
            for (const Portion& portion : hosts.packing) taken_[portion.pending] = 0;
        }
        return unit;
    }

    bool still_good(const Purchase& unit) const {
        const auto waits = [&](const Portion& portion) {
            return context_.pending_items[portion.pending].left >= portion.count;
        };
        return unit.hosts.size() == 1 && std::ranges::all_of(unit.hosts.front().packing, waits);
    }

    std::vector<const Purchase*> mixed_units() {
        std::erase_if(lines_, [&](const Line& line) { return context_.purchases.budget().units(line.unit.type) == 0; });
        std::vector<const Purchase*> units;
        for (Line& line : lines_) {
            if (!still_good(line.unit)) line.unit = fill(line.unit.type, line.order);
            const auto serves_group = [&](const Portion& portion) { return in_group_[portion.pending] != 0; };
            if (std::ranges::any_of(line.unit.hosts.front().packing, serves_group)) units.push_back(&line.unit);
        }
        return units;
    }

    /// A scorer that vetoes every mix may still accept a host that holds one kind of work.
    std::vector<const Purchase*> pure_units() {
        pure_.clear();
        std::vector<const Purchase*> units;
        for (const Line& line : lines_) {
            for (const std::uint32_t& pending : line.order) {
                if (in_group_[pending] == 0 || context_.pending_items[pending].left == 0) continue;
                units.push_back(&pure_.emplace_back(fill(line.unit.type, {&pending, 1})));
            }
        }
        return units;
    }

    double cost_per_value(const Purchase& unit, double cost_per_host) const {
        double value = 0;
        for (const auto& hosts : unit.hosts) {
            for (const Portion& portion : hosts.packing) {
                value += values_[portion.pending] * static_cast<double>(portion.count * hosts.count);
            }
        }
        return cost_per_host * static_cast<double>(context_.problem.offers[unit.type].type->hosts) / value;
    }

    bool buy_best(const std::vector<const Purchase*>& units) {
        candidates_.clear();
        for (const Purchase* unit : units) context_.add_candidate(candidates_, unit->type, unit->hosts.front().packing);
        context_.scorer_chain.score(candidates_, verdicts_);
        const Verdicts& verdicts = verdicts_;
        const std::size_t before_cost = verdicts.scorers_before_cost();

        std::uint32_t best = no_index;
        double best_cost = 0;
        for (std::uint32_t index = 0; index < units.size(); ++index) {
            if (verdicts.vetoed(index)) continue;
            const double cost = cost_per_value(*units[index], verdicts.cost(index));
            auto order = best == no_index ? std::partial_ordering::greater
                                          : verdicts.compare(index, verdicts, best, 0, before_cost);
            if (std::is_eq(order) && std::abs(cost - best_cost) > best_cost * 1e-9) order = best_cost <=> cost;
            if (std::is_eq(order))
                order = verdicts.compare(index, verdicts, best, before_cost, verdicts.scorer_count());
            if (std::is_gt(order)) std::tie(best, best_cost) = std::pair(index, cost);
        }
        return best != no_index && context_.purchases.buy(*units[best], unlimited, context_.pending_items) > 0;
    }

    PurchaseContext& context_;
    std::vector<std::uint8_t> in_group_;
    std::vector<Line> lines_;
    std::deque<Purchase> pure_;
    std::vector<double> values_;
    std::vector<std::int64_t> taken_;
    Candidates candidates_;
    Verdicts verdicts_;
};

}  // namespace

void buy_best_first(PurchaseContext& context, const Group& group) {
    Group waiting;
    for (std::uint32_t pending = 0; pending < context.pending_items.size(); ++pending) {
        if (context.pending_items[pending].left > 0) waiting.push_back(pending);
    }
    Greedy greedy(context);
    if (waiting.size() <= most_items_at_once) return greedy.buy_for(group, waiting);
    for (std::size_t first = 0; first < group.size(); first += items_per_turn) {
        const auto turn = std::span(group).subspan(first, std::min(items_per_turn, group.size() - first));
        for (const std::uint32_t pending : turn) context.purchases.fill_spare(context.pending_items[pending]);
        greedy.buy_for(turn, turn);
    }
}

}  // namespace trimtab::planner
