#include "planner/scorer_chain.hpp"

#include <cmath>

namespace trimtab::planner {
namespace {

/// Keeps sums of costs over a plan finite.
constexpr double max_cost = 1e12;

void keep_reason(void* context, std::uint32_t candidate, trimtab_str reason) noexcept {
    const auto& reasons = *static_cast<std::span<std::string>*>(context);
    if (candidate < reasons.size()) reasons[candidate] = detail::view(reason);
}

}  // namespace

std::partial_ordering Verdicts::compare(std::uint32_t candidate, const Verdicts& theirs, std::uint32_t rival,
                                        std::size_t first, std::size_t last) const {
    for (std::size_t scorer = first; scorer < last; ++scorer) {
        for (int level = 0; level < TRIMTAB_RANK_LEVELS; ++level) {
            const double ours = of(scorer, candidate).rank[level];
            const double other = theirs.of(scorer, rival).rank[level];
            if (ours != other) return ours <=> other;
        }
    }
    return std::partial_ordering::equivalent;
}

ScorerChain::ScorerChain(const Problem& problem, std::span<const ScorerSlot> scorers, std::uint64_t generation,
                         Market market)
    : problem_(problem),
      scorers_(scorers),
      remembers_(market == Market::real && !scorers.empty() && scorers.front().last) {
    market_.generation = generation;
}

void ScorerChain::open_market() {
    for (const ScorerSlot& scorer : scorers_) {
        tables_.push_back(scorer.instance ? scorer.instance->table<trimtab_scorer>(TRIMTAB_SCORER_TABLE)
                                          : trimtab_scorer{});
    }
    if (remembers_) keys_.emplace(problem_);

    resources_ = problem_.table.resources();
    const std::size_t demanded = resources_.size();
    for (const Offer& offer : problem_.offers) {
        for (const Resources* declared : {&offer.size, &offer.type->leader_resources}) {
            for (const auto& [name, amount] : *declared) {
                if (std::ranges::find(resources_, name) == resources_.end()) resources_.push_back(name);
            }
        }
    }

    const std::size_t width = resources_.size();
    auto* sizes = arena_.array<Amount>(problem_.offers.size() * width);
    market_.sizes = sizes;
    for (const Offer& offer : problem_.offers) {
        for (std::uint32_t index = 0; index < width; ++index) {
            const Resources& leader = offer.type->leader_resources;
            const std::string& name = resources_[index];
            *sizes++ = index < demanded ? offer.first_host.free(index)
                                        : amount_of(leader.contains(name) ? leader : offer.size, name);
        }
    }
    auto* needs = arena_.array<Amount>(problem_.shapes.size() * width);
    auto* fits = arena_.array<std::uint8_t>(problem_.shapes.size() * problem_.offers.size());
    market_.needs = needs;
    market_.fits = fits;
    for (const Shape& shape : problem_.shapes) {
        for (const Need& need : shape.needs) needs[need.column] = need.amount;
        needs += width;
        fits = std::ranges::copy(shape.fits, fits).out;
    }

    market_.struct_size = TRIMTAB_MARKET_SIZE;
    market_.type_count = static_cast<std::uint32_t>(problem_.offers.size());
    market_.shape_count = static_cast<std::uint32_t>(problem_.shapes.size());
    market_.failure_count = static_cast<std::uint32_t>(problem_.snapshot.failures.size());
    market_.types = detail::lend_all(arena_, problem_.rules.node_types);
    market_.failures = detail::lend_all(arena_, problem_.snapshot.failures);
    market_.resources = detail::lend(arena_, resources_);
}

Verdicts ScorerChain::judge(const Candidates& candidates, Reasons reasons) {
    const std::uint32_t size = candidates.size();
    Verdicts verdicts;
    verdicts.scorer_count_ = scorers_.size();
    if (size == 0) return verdicts;
    if (market_.struct_size == 0) open_market();

    used_.assign(resources_.size() * size, 0);
    used_columns_.clear();
    for (std::size_t index = 0; index < resources_.size(); ++index) used_columns_.push_back(&used_[index * size]);
    for (std::uint32_t candidate = 0; candidate < size; ++candidate) {
        for (const trimtab_hold& hold : candidates.holds_of(candidate)) {
            for (const Need& need : problem_.shapes[hold.shape].needs) {
                used_[std::size_t{need.column} * size + candidate] += need.amount * hold.count;
            }
        }
    }

    verdicts.size_ = size;
    verdicts.verdicts_.resize(scorers_.size() * size);
    verdicts.flags_.resize(size);
    verdicts.costs_.resize(size);
    if (reasons == Reasons::yes) verdicts.reasons_.resize(scorers_.size() * size);
    for (std::size_t scorer = 0; scorer < scorers_.size(); ++scorer) {
        std::span<std::string> own_reasons;
        if (reasons == Reasons::yes) own_reasons = std::span(verdicts.reasons_).subspan(scorer * size, size);
        const trimtab_score_call call{.struct_size = TRIMTAB_SCORE_CALL_SIZE,
                                      .count = size,
                                      .market = &market_,
                                      .types = candidates.types.data(),
                                      .used = used_columns_.data(),
                                      .hold_offsets = candidates.offsets.data(),
                                      .holds = candidates.holds.data(),
                                      .verdicts = &verdicts.verdicts_[scorer * size],
                                      .context = &own_reasons,
                                      .explain = reasons == Reasons::yes ? keep_reason : nullptr};
        const std::optional<Instance>& instance = scorers_[scorer].instance;
        if (instance) instance->call_or_blame(tables_[scorer].score, &call);
        if (!instance && remembers_) recall(candidates, verdicts, scorer);
        tally(verdicts, scorer);
        if (instance && remembers_) remember(candidates, verdicts, scorer);
    }
    return verdicts;
}

/// A verdict on several shapes at once says nothing of each.
void ScorerChain::remember(const Candidates& candidates, const Verdicts& verdicts, std::size_t scorer) const {
    for (std::uint32_t candidate = 0; candidate < candidates.size(); ++candidate) {
        const std::span<const trimtab_hold> holds = candidates.holds_of(candidate);
        if (holds.size() > 1) continue;
        const LastVerdicts::Key key = keys_->of(candidates.types[candidate], holds.empty() ? no_index : holds[0].shape);
        scorers_[scorer].last->record(key, market_.generation, verdicts.of(scorer, candidate));
    }
}

void ScorerChain::recall(const Candidates& candidates, Verdicts& verdicts, std::size_t scorer) const {
    for (std::uint32_t candidate = 0; candidate < candidates.size(); ++candidate) {
        const std::span<const trimtab_hold> holds = candidates.holds_of(candidate);
        const auto last_on = [&](std::uint32_t shape) {
            return scorers_[scorer].last->recall(keys_->of(candidates.types[candidate], shape));
        };
        const std::size_t place = scorer * candidates.size() + candidate;
        trimtab_verdict& verdict = verdicts.verdicts_[place] = last_on(holds.empty() ? no_index : holds[0].shape);
        for (const trimtab_hold& hold : holds) verdict.flags |= last_on(hold.shape).flags & TRIMTAB_VERDICT_VETO;
        if (verdicts.reasons_.empty()) continue;
        verdicts.reasons_[place] = (verdict.flags & TRIMTAB_VERDICT_VETO) != 0
                                       ? "it is set aside, and had not accepted this"
                                       : "its last verdict before it was set aside";
    }
}

void ScorerChain::tally(Verdicts& verdicts, std::size_t scorer) const {
    for (std::uint32_t candidate = 0; candidate < verdicts.size_; ++candidate) {
        const trimtab_verdict& verdict = verdicts.of(scorer, candidate);
        if (!std::ranges::all_of(verdict.rank, [](double rank) { return std::isfinite(rank); })) {
            throw PluginError(scorers_[scorer].instance->title(), "it gave a rank that is not a finite number");
        }
        verdicts.flags_[candidate] |= verdict.flags;
        if ((verdict.flags & TRIMTAB_VERDICT_COSTED) == 0) continue;
        if (!std::isfinite(verdict.cost) || verdict.cost < 0) {
            throw PluginError(scorers_[scorer].instance->title(),
                              "it gave a cost that is negative or not a finite number");
        }
        verdicts.costs_[candidate] += std::min(verdict.cost, max_cost);
        verdicts.scorers_before_cost_ = scorer + 1;
    }
}

}  // namespace trimtab::planner
