#pragma once

#include <compare>

#include "planner/last_verdicts.hpp"
#include "planner/scorer_slot.hpp"
#include "planner/shown_market.hpp"

namespace trimtab::planner {

/// New hosts to be judged, each with the shapes that it would hold.
struct Candidates {
    std::vector<std::uint32_t> types;
    std::vector<std::uint32_t> offsets{0};
    std::vector<trimtab_hold> holds;

    std::uint32_t size() const { return static_cast<std::uint32_t>(types.size()); }
    std::span<const trimtab_hold> holds_of(std::uint32_t candidate) const {
        return std::span(holds).subspan(offsets[candidate], offsets[candidate + 1] - offsets[candidate]);
    }
    void add(std::uint32_t type) {
        types.push_back(type);
        offsets.push_back(offsets.back());
    }
    void clear() {
        types.clear();
        offsets.resize(1);
        holds.clear();
    }
    /// Adds to the latest candidate.
    void hold(std::uint32_t shape, std::int64_t count) {
        holds.push_back({shape, 0, count});
        ++offsets.back();
    }
};

/// Every scorer's verdict on every candidate.
class Verdicts {
public:
    std::size_t scorer_count() const { return scorer_count_; }
    const trimtab_verdict& of(std::size_t scorer, std::uint32_t candidate) const {
        return verdicts_[scorer * size_ + candidate];
    }
    bool vetoed(std::uint32_t candidate) const { return (flags_[candidate] & TRIMTAB_VERDICT_VETO) != 0; }
    bool doubtful(std::uint32_t candidate) const { return (flags_[candidate] & TRIMTAB_VERDICT_DOUBTFUL) != 0; }
    bool last_resort(std::uint32_t candidate) const {
        return (flags_[candidate] & (TRIMTAB_VERDICT_DOUBTFUL | TRIMTAB_VERDICT_LAST_RESORT)) != 0;
    }
    /// A last resort for what it holds, and not for a failure.
    bool ill_suited(std::uint32_t candidate) const { return (flags_[candidate] & TRIMTAB_VERDICT_LAST_RESORT) != 0; }
    /// These three are 0 where the scorer says nothing.
    std::int64_t at_most(std::size_t scorer, std::uint32_t candidate) const {
        return at_most_[scorer * size_ + candidate];
    }
    Seconds until(std::size_t scorer, std::uint32_t candidate) const { return until_[scorer * size_ + candidate]; }
    Seconds doubt_until(std::size_t scorer, std::uint32_t candidate) const {
        return doubt_until_[scorer * size_ + candidate];
    }
    bool costed(std::uint32_t candidate) const { return (flags_[candidate] & TRIMTAB_VERDICT_COSTED) != 0; }
    /// Per host, summed over the scorers.
    double cost(std::uint32_t candidate) const { return costs_[candidate]; }
    /// How many scorers outrank cost: all up to the last one that set any. Zero if none did.
    std::size_t scorers_before_cost() const { return scorers_before_cost_; }

    /// Greater if the scorers from `first` up to `last` prefer `candidate` to `rival`, which `theirs` has judged.
    std::partial_ordering compare(std::uint32_t candidate, const Verdicts& theirs, std::uint32_t rival,
                                  std::size_t first, std::size_t last) const;
    /// Empty unless reasons were asked for.
    const std::string& reason(std::size_t scorer, std::uint32_t candidate) const {
        return reasons_[scorer * size_ + candidate];
    }

private:
    friend class ScorerChain;

    std::size_t scorer_count_ = 0;
    std::size_t size_ = 0;
    std::size_t scorers_before_cost_ = 0;
    std::vector<trimtab_verdict> verdicts_;
    std::vector<std::int64_t> at_most_;
    std::vector<Seconds> until_;
    std::vector<Seconds> doubt_until_;
    std::vector<std::uint64_t> flags_;
    std::vector<double> costs_;
    std::vector<std::string> reasons_;
};

/// How one scorer divides the fleet.
struct Split {
    std::size_t scorer = 0;
    std::vector<trimtab_share> shares;  ///< by type; the group is `no_index` for one with no share
};

/// The scorers, and the market that they are shown.
class ScorerChain {
public:
    /// The verdicts on a hypothetical market are not remembered, and a scorer that is set aside has no opinion on it.
    enum class Market { real, hypothetical };

    ScorerChain(const Problem& problem, std::span<const ScorerSlot> scorers, std::uint64_t generation,
                std::span<const StatedPrice> prices = {}, Market market = Market::real);

    enum class Reasons { no, yes };

    /// The lowest `at_most` that a scorer has given for a type.
    struct Cap {
        std::int64_t hosts = unlimited;
        std::size_t scorer = 0;
    };

    /// These four throw PluginError. The first uses the memory that `verdicts` already has.
    void score(const Candidates& candidates, Verdicts& verdicts, Reasons reasons = Reasons::no);
    Verdicts score(const Candidates& candidates, Reasons reasons = Reasons::no);
    std::vector<StatedPrice> ask_prices();
    const std::vector<Split>& splits();

    StatedPrice stated_price(std::uint32_t type) const { return prices_.empty() ? std::nullopt : prices_[type]; }
    const Cap& cap(std::uint32_t type) const { return caps_[type]; }
    bool has_caps() const {
        return std::ranges::any_of(caps_, [](const Cap& cap) { return cap.hosts != unlimited; });
    }
    /// The first end of a veto or doubt among the verdicts so far.
    std::optional<Seconds> review_at() const { return review_at_; }
    const std::string& name(std::size_t scorer) const { return scorers_[scorer].name; }

private:
    const trimtab_market* market();
    void remember(const Candidates& candidates, const Verdicts& verdicts, std::size_t scorer) const;
    void recall(const Candidates& candidates, Verdicts& verdicts, std::size_t scorer) const;
    void tally(Verdicts& verdicts, std::size_t scorer) const;
    void note_caps_and_ends(const Candidates& candidates, const Verdicts& verdicts, std::size_t scorer);

    const Problem& problem_;
    std::span<const ScorerSlot> scorers_;
    std::uint64_t generation_;
    std::span<const StatedPrice> prices_;
    std::optional<LastVerdicts::Keys> keys_;
    bool remembers_;
    std::optional<ShownMarket> market_;
    std::optional<std::vector<Split>> splits_;
    std::vector<Cap> caps_;
    std::optional<Seconds> review_at_;
    std::vector<Amount> used_;
    std::vector<const Amount*> used_columns_;
};

}  // namespace trimtab::planner
