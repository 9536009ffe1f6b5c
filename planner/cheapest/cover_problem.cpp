#include "planner/cheapest/cover_problem.hpp"

#include <cmath>

namespace trimtab::planner {
namespace {

/// These bound the linear program. The least valuable kinds fill the room that is left, and are then bought best first.
constexpr std::size_t few_kinds = 32;
constexpr std::size_t max_kinds = 160;
constexpr double minor_share = 0.02;
constexpr std::size_t max_types = 96;

/// The pending items of one kind, as hosts are bought for them.
class KindQueue {
public:
    KindQueue(const Kind& kind, std::span<const PendingItem> pending_items)
        : pending_items_(pending_items), spread_(pending_items[kind.pending_items.front()].apart != no_index) {
        for (const std::uint32_t pending : kind.pending_items) put_back(pending);
    }

    /// Takes out the items for up to `count` requests on one host, and says how many those are.
    std::int64_t take_out(std::int64_t count, Packing& packing) {
        std::int64_t taken = 0;
        for (; taken < count && !heap_.empty(); heap_.pop_back()) {
            std::ranges::pop_heap(heap_, std::greater{});
            const std::uint32_t pending = heap_.back().second;
            packing.push_back({pending, spread_ ? 1 : std::min(pending_items_[pending].left, count - taken)});
            taken += packing.back().count;
        }
        return taken;
    }

    /// How many equal hosts to buy for the portions just taken out. Gangs that keep apart must run out together, or the
    /// last ones would need hosts of their own.
    std::int64_t most_hosts(const Portion& last) const {
        if (!spread_ || heap_.empty()) return unlimited;
        const std::int64_t left = pending_items_[last.pending].left;
        return std::max({left + heap_.front().first, left / 4, std::int64_t{1}});
    }

    void put_back(std::uint32_t pending) {
        if (pending_items_[pending].left == 0) return;
        // A host takes one bundle of a STRICT_SPREAD gang, so the gang with the most left must not wait.
        heap_.emplace_back(spread_ ? -pending_items_[pending].left : 0, pending);
        std::ranges::push_heap(heap_, std::greater{});
    }

private:
    std::span<const PendingItem> pending_items_;
    bool spread_;
    std::vector<std::pair<std::int64_t, std::uint32_t>> heap_;
};

}  // namespace

CoverProblem::CoverProblem(PurchaseContext& context, const Group& group, std::uint32_t tier, Backfill backfill)
    : context_(context), costs_(context.problem.offers.size()) {
    for (std::uint32_t type = 0; type < costs_.size(); ++type) {
        const std::optional<double> cost = context.ranking.cost(type);
        const bool single = context.problem.offers[type].type->hosts == 1;
        if (context.ranking.tier(type) != tier || !cost || !single || context.purchases.budget().units(type) == 0)
            continue;
        types_.push_back(type);
        costs_[type] = std::max(*cost, least_cost);
    }
    std::ranges::stable_sort(types_, {}, [&](std::uint32_t type) { return costs_[type]; });

    sort_into_kinds(group);
    for (Kind& kind : kinds_) estimate_value(kind, tier);
    std::erase_if(kinds_, [](const Kind& kind) { return kind.value == 0; });
    if (kinds_.size() > few_kinds) drop_minor_kinds();
    std::ranges::stable_sort(kinds_, std::greater{}, &Kind::value);

    access_.resize(costs_.size() * kinds_.size());
    for (const std::uint32_t type : types_) {
        for (std::size_t kind = 0; kind < kinds_.size(); ++kind) {
            const PendingItem& pending = sample(kinds_[kind]);
            const bool backfills = backfill == Backfill::allowed && context.ranking.may_backfill(pending, type);
            access_[type * kinds_.size() + kind] = context.ranking.justifies(pending, type) ? Access::justifies
                                                   : backfills                              ? Access::backfills
                                                                                            : Access::none;
        }
    }
    if (!kinds_.empty()) drop_needless_types();
}

void CoverProblem::drop_minor_kinds() {
    const auto worth = [](const Kind& kind) { return kind.value * static_cast<double>(kind.count); };
    std::ranges::stable_sort(kinds_, std::greater{}, worth);
    double negligible = 0;
    for (const Kind& kind : kinds_) negligible += minor_share * worth(kind);
    while (kinds_.size() > few_kinds && (worth(kinds_.back()) < negligible || kinds_.size() > max_kinds)) {
        negligible -= worth(kinds_.back());
        kinds_.pop_back();
    }
}

/// Whether the type holds all that the rival does, for less.
bool CoverProblem::dominates(std::uint32_t type, std::uint32_t rival, std::span<const std::uint32_t> columns) const {
    const auto as_large = [&](std::uint32_t column) { return host(type).free(column) >= host(rival).free(column); };
    const auto access_of = [&](std::uint32_t own) {
        return std::span(access_).subspan(own * kinds_.size(), kinds_.size());
    };
    return costs_[type] < costs_[rival] && std::ranges::all_of(columns, as_large) &&
           std::ranges::equal(access_of(type), access_of(rival), std::greater_equal{});
}

void CoverProblem::drop_needless_types() {
    std::vector<std::uint32_t> columns;
    for (const Kind& kind : kinds_) {
        for (const Need& need : kind.needs) {
            if (std::ranges::find(columns, need.column) == columns.end()) columns.push_back(need.column);
        }
    }
    const Budget& budget = context_.purchases.budget();
    const std::vector<Budget::SharedLimit> limits = budget.shared_limits();
    std::vector<std::uint32_t> uncapped;
    std::erase_if(types_, [&](std::uint32_t type) {
        const auto replaces = [&](std::uint32_t other) {
            const auto uses_no_more = [&](const auto& limit) { return limit.per_unit[other] <= limit.per_unit[type]; };
            return dominates(other, type, columns) && std::ranges::all_of(limits, uses_no_more);
        };
        if (std::any_of(uncapped.rbegin(), uncapped.rend(), replaces)) return true;
        if (!budget.has_own_cap(type)) uncapped.push_back(type);
        return false;
    });
    if (types_.size() <= max_types) return;

    // Each kind keeps its best type. The others stay by how near they come to the best for some kind.
    std::vector<std::pair<double, std::uint32_t>> by_premium;
    for (const std::uint32_t type : types_) {
        double least = HUGE_VAL;
        for (std::uint32_t index = 0; index < kinds_.size(); ++index) {
            if (!justifies(type, index)) continue;
            const Kind& kind = kinds_[index];
            const auto copies = static_cast<double>(host(type).room(kind.needs, std::min(kind.count, kind.per_host)));
            least = std::min(least, costs_[type] / copies / kind.value);
        }
        by_premium.emplace_back(least, type);
    }
    std::ranges::sort(by_premium);
    types_.clear();
    for (const auto& [premium, type] : by_premium) {
        if (types_.size() < max_types || premium <= 1) types_.push_back(type);
    }
    std::ranges::stable_sort(types_, {}, [&](std::uint32_t type) { return costs_[type]; });
}

void CoverProblem::sort_into_kinds(const Group& group) {
    std::map<std::tuple<std::uint32_t, bool, bool, std::uint32_t>, Kind> kinds;
    for (const std::uint32_t index : group) {
        const PendingItem& pending = context_.pending_items[index];
        if (pending.left == 0) continue;
        const bool spread = pending.apart != no_index;
        const std::uint32_t spread_group =
            spread && context_.problem.items_of_gang(pending.apart).size() > 1 ? pending.apart : no_index;
        Kind& kind = kinds[{pending.shape, pending.has_fallback, spread, spread_group}];
        kind.pending_items.push_back(index);
        kind.shape = pending.shape;
        kind.needs = context_.needs(index);
        kind.common = common_part(kind.needs);
        kind.count += pending.left;
        kind.spread_group = spread_group;
    }
    for (auto& [key, kind] : kinds) {
        if (kind.spread_group != no_index) {
            kind.per_host = 1;
        } else if (sample(kind).apart != no_index) {
            // The largest gang needs a host for each bundle, so hosts that take more than this would go part empty.
            const auto left = [&](std::uint32_t pending) { return context_.pending_items[pending].left; };
            kind.per_host = (kind.count - 1) / left(std::ranges::max(kind.pending_items, {}, left)) + 1;
        }
        kinds_.push_back(std::move(kind));
    }
}

void CoverProblem::estimate_value(Kind& kind, std::uint32_t tier) const {
    for (const std::uint32_t type : types_) {
        if (!context_.ranking.justifies(sample(kind), type)) continue;
        const std::int64_t copies = host(type).room(kind.needs, std::min(kind.count, kind.per_host));
        const double each = costs_[type] / static_cast<double>(copies);
        if (kind.value == 0 || each < kind.value) std::tie(kind.value, kind.usual_copies) = std::pair(each, copies);
    }
    for (std::uint32_t type = 0; type < costs_.size(); ++type) {
        if (context_.ranking.tier(type) > tier && context_.ranking.justifies(sample(kind), type))
            kind.has_alternative = true;
    }
}

std::vector<std::int64_t> CoverProblem::counts() const {
    std::vector<std::int64_t> counts;
    counts.reserve(kinds_.size());
    for (const Kind& kind : kinds_) counts.push_back(kind.count);
    return counts;
}

double CoverProblem::held_value() const {
    double value = 0;
    for (const Kind& kind : kinds_) {
        for (const std::uint32_t pending : kind.pending_items) {
            const WorkRef work = context_.problem.items[context_.pending_items[pending].item].work;
            if (work.kind == WorkRef::Kind::demand)
                value += kind.value * static_cast<double>(context_.problem.snapshot.demand[work.index].held);
        }
    }
    return value;
}

bool CoverProblem::holds(std::uint32_t type, const Packing& packing) const {
    const auto barred = [&](const Portion& portion) { return !may_hold(type, portion.pending); };
    const auto justifying = [&](const Portion& portion) { return justifies(type, portion.pending); };
    if (std::ranges::any_of(packing, barred) || std::ranges::none_of(packing, justifying)) return false;
    Bin bin = host(type);
    for (const Portion& portion : packing) {
        if (bin.room(kinds_[portion.pending].needs, portion.count) < portion.count) return false;
        bin.take(kinds_[portion.pending].needs, portion.count);
    }
    return true;
}

const Verdicts& CoverProblem::score(const std::vector<Pattern>& patterns) const {
    candidates_.clear();
    for (const Pattern& pattern : patterns) {
        candidates_.add(pattern.type);
        for (const Portion& portion : pattern.packing) candidates_.hold(kinds_[portion.pending].shape, portion.count);
    }
    context_.scorer_chain.score(candidates_, verdicts_);
    return verdicts_;
}

void CoverProblem::apply_scorers(std::vector<Pattern>& patterns) const {
    const Verdicts& verdicts = score(patterns);
    for (std::uint32_t index = 0; index < patterns.size(); ++index) {
        Pattern& pattern = patterns[index];
        pattern.cost = std::max(verdicts.cost(index), least_cost);
        if (verdicts.vetoed(index) || !context_.ranking.in_tier(verdicts, index, pattern.type)) pattern.packing.clear();
    }
    std::erase_if(patterns, [](const Pattern& pattern) { return pattern.packing.empty(); });
}

std::size_t CoverProblem::preferred(const std::vector<Pattern>& patterns) const {
    if (patterns.size() == 1) return 0;
    const Verdicts& verdicts = score(patterns);
    std::uint32_t best = 0;
    for (std::uint32_t index = 1; index < patterns.size(); ++index) {
        if (std::is_gt(verdicts.compare(index, verdicts, best, 0, verdicts.scorer_count()))) best = index;
    }
    return best;
}

void CoverProblem::buy(const std::vector<Batch>& batches) {
    std::vector<KindQueue> queues;
    queues.reserve(kinds_.size());
    for (const Kind& kind : kinds_) queues.emplace_back(kind, context_.pending_items);
    Purchase host{.hosts = {{1}}};
    Packing& packing = host.hosts.front().packing;
    Group kind_of_portion;
    for (const Batch& batch : batches) {
        host.type = batch.pattern.type;
        for (std::int64_t left = batch.count, bought = 1; left > 0 && bought > 0; left -= bought) {
            packing.clear();
            kind_of_portion.clear();
            std::int64_t hosts = left;
            for (const auto& [kind, count] : batch.pattern.packing) {
                const bool whole = queues[kind].take_out(count, packing) == count;
                // The scorers have approved only the whole pattern.
                hosts = whole ? std::min(hosts, count > 1 ? queues[kind].most_hosts(packing.back()) : hosts) : 0;
                kind_of_portion.resize(packing.size(), kind);
            }
            bought = context_.purchases.buy(host, hosts, context_.pending_items);
            for (std::size_t portion = 0; portion < packing.size(); ++portion)
                queues[kind_of_portion[portion]].put_back(packing[portion].pending);
        }
    }
}

}  // namespace trimtab::planner
