#include "planner/cheapest/cover_problem.hpp"

namespace trimtab::planner {
namespace {

/// Bounds the linear program. Kinds past the most valuable ones are left to the best-first search.
constexpr std::size_t max_kinds = 160;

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
    if (kinds_.size() > max_kinds) {
        std::ranges::stable_sort(kinds_, std::greater{},
                                 [](const Kind& kind) { return kind.value * static_cast<double>(kind.count); });
        kinds_.resize(max_kinds);
    }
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
}

void CoverProblem::sort_into_kinds(const Group& group) {
    std::map<std::uint32_t, int> rows_of_gang;
    for (const std::uint32_t pending : group) ++rows_of_gang[context_.pending_items[pending].apart];

    std::map<std::tuple<std::uint32_t, bool, bool, std::uint32_t>, Kind> kinds;
    for (const std::uint32_t index : group) {
        const PendingItem& pending = context_.pending_items[index];
        if (pending.left == 0) continue;
        const bool spread = pending.apart != no_index;
        const std::uint32_t spread_group = spread && rows_of_gang[pending.apart] > 1 ? pending.apart : no_index;
        Kind& kind = kinds[{pending.shape, pending.has_fallback, spread, spread_group}];
        kind.pending_items.push_back(index);
        kind.needs = context_.needs(index);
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
        if (kind.value == 0 || each < kind.value) kind.value = each;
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

Verdicts CoverProblem::score(const std::vector<Pattern>& patterns) const {
    Candidates candidates;
    for (const Pattern& pattern : patterns) {
        candidates.add(pattern.type);
        for (const Portion& portion : pattern.packing)
            candidates.hold(sample(kinds_[portion.pending]).shape, portion.count);
    }
    return context_.scorer_chain.score(candidates);
}

void CoverProblem::apply_scorers(std::vector<Pattern>& patterns) const {
    const Verdicts verdicts = score(patterns);
    for (std::uint32_t index = 0; index < patterns.size(); ++index) {
        Pattern& pattern = patterns[index];
        pattern.cost = std::max(verdicts.cost(index), least_cost);
        if (verdicts.vetoed(index) || !context_.ranking.in_tier(verdicts, index, pattern.type)) pattern.packing.clear();
    }
    std::erase_if(patterns, [](const Pattern& pattern) { return pattern.packing.empty(); });
}

std::size_t CoverProblem::preferred(const std::vector<Pattern>& patterns) const {
    if (patterns.size() == 1) return 0;
    const Verdicts verdicts = score(patterns);
    std::uint32_t best = 0;
    for (std::uint32_t index = 1; index < patterns.size(); ++index) {
        if (std::is_gt(verdicts.compare(index, verdicts, best, 0, verdicts.scorer_count()))) best = index;
    }
    return best;
}

/// Names the pending items behind a packing of kinds. It comes out smaller once a kind has run short.
Packing CoverProblem::assign_items(const Packing& kinds) {
    Packing packing;
    for (const Portion& portion : kinds) {
        Kind& kind = kinds_[portion.pending];
        const bool spread = sample(kind).apart != no_index;
        if (spread) {
            std::ranges::stable_sort(kind.pending_items, std::greater{},
                                     [&](std::uint32_t pending) { return context_.pending_items[pending].left; });
        }
        std::int64_t room = portion.count;
        for (auto pending = kind.pending_items.begin(); pending != kind.pending_items.end() && room > 0; ++pending) {
            const std::int64_t count = std::min(context_.pending_items[*pending].left, spread ? 1 : room);
            if (count > 0) packing.push_back({*pending, count});
            room -= count;
        }
    }
    return packing;
}

void CoverProblem::buy(const std::vector<Batch>& batches) {
    const auto size = [](const Packing& packing) {
        std::int64_t requests = 0;
        for (const Portion& portion : packing) requests += portion.count;
        return requests;
    };
    for (const Batch& batch : batches) {
        for (std::int64_t left = batch.count; left > 0;) {
            const Purchase host{batch.pattern.type, {{1, assign_items(batch.pattern.packing)}}};
            // The scorers have approved only the whole pattern.
            if (size(host.hosts.front().packing) < size(batch.pattern.packing)) break;
            const std::int64_t bought = context_.purchases.buy(host, left, context_.pending_items);
            if (bought == 0) break;
            left -= bought;
        }
    }
}

}  // namespace trimtab::planner
