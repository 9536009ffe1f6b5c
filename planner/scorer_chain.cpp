#include "planner/scorer_chain.hpp"

#include <cmath>
#include <cstring>

namespace trimtab::planner {
namespace {

/// Keeps sums of costs over a plan finite.
constexpr double max_cost = 1e12;

bool is_amount(double number) {
    return std::isfinite(number) && number >= 0;
}

template <class Number>
void zero(std::vector<Number>& numbers, std::size_t size) {
    numbers.resize(size);
    std::memset(numbers.data(), 0, size * sizeof(Number));
}

[[noreturn]] void blame(const ScorerSlot& scorer, const std::string& answer) {
    throw PluginError(scorer.instance->title(), "it gave " + answer);
}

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
                         std::span<const StatedPrice> prices, Market market)
    : problem_(problem),
      scorers_(scorers),
      generation_(generation),
      prices_(prices),
      remembers_(market == Market::real && !scorers.empty() && scorers.front().last),
      caps_(problem.offers.size()) {}

const trimtab_market* ScorerChain::market() {
    if (!market_) {
        market_.emplace(problem_, generation_, prices_);
        if (remembers_) keys_.emplace(problem_);
    }
    return market_->view();
}

std::vector<StatedPrice> ScorerChain::ask_prices() {
    std::vector<StatedPrice> highest(problem_.offers.size());
    for (const ScorerSlot& scorer : scorers_) {
        std::vector<double> given(highest.size(), TRIMTAB_NO_PRICE);
        if (scorer.table.price != nullptr) {
            const trimtab_price_call call{TRIMTAB_PRICE_CALL_SIZE, 0, market(), given.data()};
            scorer.instance->call_or_blame(scorer.table.price, &call);
            if (!std::ranges::all_of(given, [](double price) { return price == TRIMTAB_NO_PRICE || is_amount(price); }))
                blame(scorer, "a price that is negative or not a finite number");
            if (remembers_) scorer.last->record_prices(problem_.rules, given);
        } else if (!scorer.instance && remembers_) {
            given = scorer.last->recall_prices(problem_.rules);
        }
        for (std::size_t type = 0; type < highest.size(); ++type) {
            if (given[type] >= 0)
                highest[type] = std::max<StatedPrice>(highest[type], std::min(given[type], max_price));
        }
    }
    return highest;
}

const std::vector<Split>& ScorerChain::splits() {
    if (splits_) return *splits_;
    splits_.emplace();
    for (std::size_t index = 0; index < scorers_.size(); ++index) {
        const ScorerSlot& scorer = scorers_[index];
        if (scorer.table.share == nullptr) continue;
        std::vector<trimtab_share> shares(problem_.offers.size());
        const trimtab_share_call call{TRIMTAB_SHARE_CALL_SIZE, 0, market(), shares.data()};
        scorer.instance->call_or_blame(scorer.table.share, &call);
        bool any = false;
        for (trimtab_share& share : shares) {
            if (!is_amount(share.weight) || !is_amount(share.amount))
                blame(scorer, "a share that is negative or not a finite number");
            if (share.group >= shares.size()) blame(scorer, "a share whose group is out of range");
            if (share.weight == 0 || share.amount == 0) share = {.group = no_index};
            any = any || share.group != no_index;
        }
        if (any) splits_->push_back({index, std::move(shares)});
    }
    return *splits_;
}

Verdicts ScorerChain::score(const Candidates& candidates, Reasons reasons) {
    Verdicts verdicts;
    score(candidates, verdicts, reasons);
    return verdicts;
}

void ScorerChain::score(const Candidates& candidates, Verdicts& verdicts, Reasons reasons) {
    const std::uint32_t size = candidates.size();
    verdicts.scorer_count_ = scorers_.size();
    verdicts.scorers_before_cost_ = 0;
    if (size == 0) return;
    const trimtab_market* shown = market();
    const std::size_t width = shown->resources.count;

    zero(used_, width * size);
    used_columns_.clear();
    for (std::size_t index = 0; index < width; ++index) used_columns_.push_back(&used_[index * size]);
    for (std::uint32_t candidate = 0; candidate < size; ++candidate) {
        for (const trimtab_hold& hold : candidates.holds_of(candidate)) {
            for (const Need& need : problem_.shapes[hold.shape].needs) {
                const std::size_t resource = market_->resource_of(need.column);
                if (resource != no_index) used_[resource * size + candidate] += need.amount * hold.count;
            }
        }
    }

    verdicts.size_ = size;
    zero(verdicts.verdicts_, scorers_.size() * size);
    zero(verdicts.at_most_, scorers_.size() * size);
    zero(verdicts.until_, scorers_.size() * size);
    zero(verdicts.doubt_until_, scorers_.size() * size);
    zero(verdicts.flags_, size);
    zero(verdicts.costs_, size);
    verdicts.reasons_.assign(reasons == Reasons::yes ? scorers_.size() * size : 0, {});
    for (std::size_t scorer = 0; scorer < scorers_.size(); ++scorer) {
        std::span<std::string> own_reasons;
        if (reasons == Reasons::yes) own_reasons = std::span(verdicts.reasons_).subspan(scorer * size, size);
        const trimtab_score_call call{.struct_size = TRIMTAB_SCORE_CALL_SIZE,
                                      .count = size,
                                      .market = shown,
                                      .types = candidates.types.data(),
                                      .used = used_columns_.data(),
                                      .hold_offsets = candidates.offsets.data(),
                                      .holds = candidates.holds.data(),
                                      .verdicts = &verdicts.verdicts_[scorer * size],
                                      .context = &own_reasons,
                                      .explain = reasons == Reasons::yes ? keep_reason : nullptr,
                                      .at_most = &verdicts.at_most_[scorer * size],
                                      .until = &verdicts.until_[scorer * size],
                                      .doubt_until = &verdicts.doubt_until_[scorer * size]};
        const std::optional<Instance>& instance = scorers_[scorer].instance;
        if (instance) instance->call_or_blame(scorers_[scorer].table.score, &call);
        if (!instance && remembers_) recall(candidates, verdicts, scorer);
        tally(verdicts, scorer);
        note_caps_and_ends(candidates, verdicts, scorer);
        if (instance && remembers_) remember(candidates, verdicts, scorer);
    }
}

/// A verdict on several shapes at once says nothing of each.
void ScorerChain::remember(const Candidates& candidates, const Verdicts& verdicts, std::size_t scorer) const {
    for (std::uint32_t candidate = 0; candidate < candidates.size(); ++candidate) {
        const std::span<const trimtab_hold> holds = candidates.holds_of(candidate);
        if (holds.size() > 1) continue;
        const LastVerdicts::Key key = keys_->of(candidates.types[candidate], holds.empty() ? no_index : holds[0].shape);
        trimtab_verdict verdict = verdicts.of(scorer, candidate);
        // A cap is for one plan, and nobody could say how much of it is left.
        if (verdicts.at_most(scorer, candidate) != 0) verdict.flags |= TRIMTAB_VERDICT_VETO;
        scorers_[scorer].last->record(key, generation_, verdict);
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
            blame(scorers_[scorer], "a rank that is not a finite number");
        }
        verdicts.flags_[candidate] |= verdict.flags;
        if ((verdict.flags & TRIMTAB_VERDICT_COSTED) == 0) continue;
        if (!is_amount(verdict.cost)) blame(scorers_[scorer], "a cost that is negative or not a finite number");
        verdicts.costs_[candidate] += std::min(verdict.cost, max_cost);
        verdicts.scorers_before_cost_ = scorer + 1;
    }
}

void ScorerChain::note_caps_and_ends(const Candidates& candidates, const Verdicts& verdicts, std::size_t scorer) {
    for (std::uint32_t candidate = 0; candidate < verdicts.size_; ++candidate) {
        const std::int64_t most = verdicts.at_most(scorer, candidate);
        const Seconds until = verdicts.until(scorer, candidate);
        const Seconds doubt_until = verdicts.doubt_until(scorer, candidate);
        if (most == 0 && until == 0 && doubt_until == 0) continue;
        if (most < 0) blame(scorers_[scorer], "an at_most that is negative");
        Cap& cap = caps_[candidates.types[candidate]];
        if (most > 0 && most < cap.hosts) cap = {most, scorer};
        for (const Seconds end : {until, doubt_until}) {
            if (!std::isfinite(end)) blame(scorers_[scorer], "a time that is not a finite number");
            if (end > problem_.snapshot.now) review_at_ = std::min(review_at_.value_or(end), end);
        }
    }
}

}  // namespace trimtab::planner
