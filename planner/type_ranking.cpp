#include "planner/type_ranking.hpp"

namespace trimtab::planner {

TypeRanking::TypeRanking(const Problem& problem, ScorerChain& scorer_chain, std::span<const PendingItem> pending_items,
                         const Budget& budget)
    : type_count_(problem.offers.size()),
      marks_(problem.shapes.size() * type_count_),
      restricted_(type_count_),
      samples_(type_count_, no_index),
      tiers_(type_count_, no_index) {
    std::vector<std::uint32_t> shapes;
    std::vector<std::uint8_t> asked(problem.shapes.size());
    for (const PendingItem& pending : pending_items) {
        if (pending.left > 0 && problem.shapes[pending.shape].type_count > 0 &&
            std::exchange(asked[pending.shape], 1) == 0)
            shapes.push_back(pending.shape);
    }
    // A nearly empty host beside the full ones shows which scorers look at what it holds.
    Candidates probes;
    for (std::uint32_t type = 0; type < type_count_; ++type) {
        const auto suits = [&](std::uint32_t shape) { return problem.shapes[shape].fits[type] != 0; };
        const auto shape = budget.units(type) > 0 ? std::ranges::find_if(shapes, suits) : shapes.end();
        if (shape == shapes.end()) continue;
        samples_[type] = probes.size();
        probes.add(type);
        probes.hold(*shape, 1);
    }
    verdicts_ = scorer_chain.score(probes);
    steady_scorers_ = verdicts_.scorer_count();
    note(probes, verdicts_);

    // Small calls keep their tables in the processor's cache.
    constexpr std::uint32_t probes_per_call = 64;
    Verdicts verdicts;
    probes.clear();
    for (const std::uint32_t shape : shapes) {
        for (std::uint32_t type = 0; type < type_count_; ++type) {
            if (problem.shapes[shape].fits[type] == 0 || samples_[type] == no_index) continue;
            probes.add(type);
            probes.hold(shape, problem.offers[type].first_host.room(problem.shapes[shape].needs, max_count));
        }
        if (probes.size() < probes_per_call && shape != shapes.back()) continue;
        scorer_chain.score(probes, verdicts);
        note(probes, verdicts);
        probes.clear();
    }
    rank_types();
}

void TypeRanking::note(const Candidates& probes, const Verdicts& verdicts) {
    before_cost_ = std::max(before_cost_, verdicts.scorers_before_cost());
    for (std::uint32_t probe = 0; probe < probes.size(); ++probe) {
        std::uint8_t& marks = marks_[probes.holds[probe].shape * type_count_ + probes.types[probe]];
        marks |= fits;
        if (!verdicts.vetoed(probe)) marks |= accepted;
        if (verdicts.vetoed(probe)) restricted_[probes.types[probe]] = 1;
        if (verdicts.doubtful(probe)) marks |= doubtful;
        if (verdicts.last_resort(probe)) marks |= last_resort;
        while (!in_tier(verdicts, probe, probes.types[probe])) --steady_scorers_;
    }
}

void TypeRanking::rank_types() {
    if (before_cost_ > 0) steady_scorers_ = std::min(steady_scorers_, before_cost_);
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
