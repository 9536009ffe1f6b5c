// Write a scorer: derive from Scorer, define `score`, and name the class in TRIMTAB_SCORER.
#pragma once

#include <array>

#include "trimtab/abi/scorer.h"
#include "trimtab/plugin.hpp"

namespace trimtab {

/// The default verdict has no opinion. abi/scorer.h says how the fields are weighed.
struct Verdict {
    bool veto = false;
    bool doubtful = false;
    std::array<double, TRIMTAB_RANK_LEVELS> rank{};
    std::optional<double> cost;
    /// For an operator. One that is slow to build can wait for `Candidate::explaining()`.
    std::string reason;
};

/// What is on sale and what is wanted, for the length of one plan.
struct Market {
    std::vector<NodeType> types;
    /// Recent launch failures, in step with `types`.
    std::vector<std::vector<Failure>> failures;
    std::vector<std::string> resources;
    std::size_t shape_count = 0;
    const trimtab_market* columns = nullptr;

    /// The real size of the type's first host, which running nodes may have shown to differ from the declared one.
    Amount size(std::size_t type, std::size_t resource) const {
        return columns->sizes[type * resources.size() + resource];
    }
    Amount need(std::size_t shape, std::size_t resource) const {
        return columns->needs[shape * resources.size() + resource];
    }
    /// Whether an empty node of the type could hold the shape, limits aside.
    bool fits(std::size_t shape, std::size_t type) const { return columns->fits[shape * types.size() + type] != 0; }
};

/// A new host with the requests that it would hold; for a slice, its first host.
class Candidate {
public:
    Candidate(const Market& market, const trimtab_score_call& call, std::uint32_t index)
        : market_(&market), call_(&call), index_(index) {}

    const Market& market() const { return *market_; }
    std::size_t type_index() const { return call_->types[index_]; }
    const NodeType& type() const { return market_->types[type_index()]; }
    const std::vector<Failure>& failures() const { return market_->failures[type_index()]; }

    /// Empty when the host is being bought for the type's `min_workers`.
    std::span<const trimtab_hold> holds() const {
        return {call_->holds + call_->hold_offsets[index_], call_->holds + call_->hold_offsets[index_ + 1]};
    }
    Amount size(std::size_t resource) const { return market_->size(type_index(), resource); }
    Amount used(std::size_t resource) const { return call_->used[resource][index_]; }
    Amount used(std::string_view resource) const {
        const auto found = std::ranges::find(market_->resources, resource);
        return found == market_->resources.end() ? 0 : call_->used[found - market_->resources.begin()][index_];
    }
    bool explaining() const { return call_->explain != nullptr; }

private:
    const Market* market_;
    const trimtab_score_call* call_;
    std::uint32_t index_;
};

namespace detail {
struct ScorerBinding;
}

class Scorer : public detail::Interface {
public:
    /// Called before the first `score` on a market, which stays valid until the next call. The place for work that
    /// does not depend on the candidate.
    virtual void prepare(const Market& /*market*/) {}
    virtual Verdict score(const Candidate& candidate) = 0;

private:
    friend detail::ScorerBinding;
    Market market_;
    std::uint64_t generation_ = 0;
};

namespace detail {

inline Market copy(const trimtab_market* market) {
    Market result{copy_all<NodeType>(market->types, market->type_count, copy),
                  std::vector<std::vector<Failure>>(market->type_count), copy(market->resources), market->shape_count,
                  market};
    for (Failure& failure : copy_all<Failure>(market->failures, market->failure_count, copy)) {
        const auto type = std::ranges::find(result.types, failure.node_type, &NodeType::name);
        if (type == result.types.end()) continue;
        result.failures[static_cast<std::size_t>(type - result.types.begin())].push_back(std::move(failure));
    }
    return result;
}

struct ScorerBinding {
    using Base = Scorer;

    static trimtab_status score(void* instance, const trimtab_score_call* call, const trimtab_error* error) noexcept {
        return guarded(error, [&] {
            Scorer& scorer = *static_cast<Scorer*>(instance);
            if (scorer.generation_ != call->market->generation) {
                scorer.market_ = copy(call->market);
                scorer.prepare(scorer.market_);
                scorer.generation_ = call->market->generation;
            }
            scorer.market_.columns = call->market;
            for (std::uint32_t index = 0; index < call->count; ++index) {
                const Verdict verdict = scorer.score(Candidate(scorer.market_, *call, index));
                trimtab_verdict& out = call->verdicts[index];
                out.flags = flag_if(verdict.veto, TRIMTAB_VERDICT_VETO) |
                            flag_if(verdict.doubtful, TRIMTAB_VERDICT_DOUBTFUL) |
                            flag_if(verdict.cost.has_value(), TRIMTAB_VERDICT_COSTED);
                std::ranges::copy(verdict.rank, std::begin(out.rank));
                out.cost = verdict.cost.value_or(0);
                if (call->explain != nullptr) call->explain(call->context, index, lend(verdict.reason));
            }
        });
    }

    static constexpr std::string_view id = TRIMTAB_SCORER_TABLE;
    static constexpr trimtab_scorer table{TRIMTAB_SCORER_SIZE, 0, score};
};

}  // namespace detail
}  // namespace trimtab

#define TRIMTAB_SCORER(Plugin, name, description) \
    TRIMTAB_DETAIL_EXPORT(ScorerBinding, "scorer", Plugin, name, description)
