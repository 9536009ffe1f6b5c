#include "planner/type_ranking.hpp"

namespace trimtab::planner {

TypeRanking::TypeRanking(const Problem& problem, ScorerChain& scorer_chain, std::span<const PendingItem> pending_items,
                         std::span<const std::uint8_t> open)
    : type_count_(problem.offers.size()),
      marks_(problem.shapes.size() * type_count_),
      samples_(type_count_, no_index),
      tiers_(type_count_, no_index) {
    Candidates probes;
    std::vector<std::uint8_t> asked(problem.shapes.size());
    for (const PendingItem& pending : pending_items) {
        if (pending.left == 0 || std::exchange(asked[pending.shape], 1) != 0) continue;
        const Shape& shape = problem.shapes[pending.shape];
        for (std::uint32_t type = 0; type < type_count_; ++type) {
            if (shape.fits[type] == 0 || open[type] == 0) continue;
            const std::int64_t full = problem.offers[type].first_host.room(shape.needs, max_count);
            // A nearly empty host beside a full one shows which scorers look at what it holds.
            if (samples_[type] == no_index) {
                samples_[type] = probes.size();
                probes.add(type);
                probes.hold(pending.shape, 1);
            }
            probes.add(type);
            probes.hold(pending.shape, full);
        }
    }

    verdicts_ = scorer_chain.score(probes);
    for (std::uint32_t probe = 0; probe < probes.size(); ++probe) {
        std::uint8_t& marks = marks_[probes.holds[probe].shape * type_count_ + probes.types[probe]];
        marks |= fits;
        if (!verdicts_.vetoed(probe)) marks |= accepted;
        if (verdicts_.doubtful(probe)) marks |= doubtful;
        if (verdicts_.last_resort(probe)) marks |= last_resort;
    }
    rank_types(probes);
}

void TypeRanking::rank_types(const Candidates& probes) {
    const std::size_t before_cost = verdicts_.scorers_before_cost();
    steady_scorers_ = before_cost > 0 ? before_cost : verdicts_.scorer_count();
    for (std::uint32_t probe = 0; probe < probes.size(); ++probe) {
        while (!in_tier(verdicts_, probe, probes.types[probe])) --steady_scorers_;
    }
    cost_decides_ = before_cost > 0 && steady_scorers_ == before_cost;

    std::vector<std::uint32_t> types;
    for (std::uint32_t type = 0; type < type_count_; ++type) {
        if (samples_[type] != no_index) types.push_back(type);
    }
    const auto better = [&](std::uint32_t type, std::uint32_t rival) {
        return std::is_gt(compare(type, rival, steady_scorers_));
    };
    std::ranges::sort(types, better);
    std::uint32_t tier = 0;
    for (std::size_t index = 0; index < types.size(); ++index) {
        if (index > 0 && better(types[index - 1], types[index])) ++tier;
        tiers_[types[index]] = tier;
    }
}

bool TypeRanking::in_tier(const Verdicts& verdicts, std::uint32_t candidate, std::uint32_t type) const {
    return std::is_eq(verdicts.compare(candidate, verdicts_, samples_[type], 0, steady_scorers_));
}

std::optional<double> TypeRanking::cost(std::uint32_t type) const {
    const std::uint32_t sample = samples_[type];
    return sample != no_index && verdicts_.costed(sample) ? std::optional(verdicts_.cost(sample)) : std::nullopt;
}

}  // namespace trimtab::planner
