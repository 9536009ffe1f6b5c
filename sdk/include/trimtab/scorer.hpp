// Write a scorer: derive from Scorer, define `score`, `stated_price` or `share`, and name the class in TRIMTAB_SCORER.
#pragma once

#include <array>
#include <concepts>

#include "trimtab/abi/scorer.h"
#include "trimtab/detail/marshal_fleet.hpp"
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
    bool last_resort = false;
    /// A cap on this plan's new hosts of the type. 0 is a veto.
    std::optional<std::int64_t> at_most{};
    /// When the veto or doubt ends, on the clock of `Market::now`.
    std::optional<Seconds> until{};
    /// For a doubt that outlasts a veto.
    std::optional<Seconds> doubt_until{};
};

/// A type's part in a split of the fleet. Types that name the same group share its weight.
struct GroupShare {
    std::string group;
    double weight = 1;
    /// What one host counts for.
    double amount = 1;
};

/// What is on sale and what is wanted, for the length of one plan.
struct Market {
    std::vector<NodeType> types;
    /// Recent launch failures, in step with `types`.
    std::vector<std::vector<Failure>> failures;
    std::vector<std::string> resources;
    std::size_t shape_count = 0;
    const trimtab_market* columns = nullptr;
    /// Since the Unix epoch.
    Seconds now = 0;
    mutable std::optional<FleetView> cached_fleet{};

    /// The nodes before this plan, with types in step with `types`. A host of ABI 1 shows no nodes.
    const FleetView& fleet() const {
        if (cached_fleet) return *cached_fleet;
        const trimtab_market known = detail::known_part(columns);
        if (known.fleet == nullptr) {
            cached_fleet.emplace();
            for (const NodeType& type : types) cached_fleet->types.push_back({type});
            return *cached_fleet;
        }
        const trimtab_fleet* lent = known.fleet(known.context);
        if (lent == nullptr) throw std::runtime_error("the host could not show the fleet");
        // It outlasts this call, so nothing may be left to read on demand.
        const FleetView shown = detail::copy(lent);
        return cached_fleet.emplace(shown);
    }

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
    /// Called before the first question on a market, which stays valid until the next call. The place for work that
    /// does not depend on the candidate.
    virtual void prepare(const Market& /*market*/) {}
    virtual Verdict score(const Candidate& /*candidate*/) { return {}; }
    /// What a host of the type is billed by the hour, apart from any penalty in `Verdict::cost`.
    virtual std::optional<double> stated_price(const NodeType& /*type*/, const Market& /*market*/) { return {}; }
    /// Has the planner keep groups of types in proportion.
    virtual std::optional<GroupShare> share(const NodeType& /*type*/, const Market& /*market*/) { return {}; }

private:
    friend detail::ScorerBinding;
    Market market_;
    std::uint64_t generation_ = 0;
};

namespace detail {

inline Market copy(const trimtab_market* market) {
    Market result{copy_all<NodeType>(market->types, market->type_count, copy),
                  std::vector<std::vector<Failure>>(market->type_count),
                  copy(market->resources),
                  market->shape_count,
                  market,
                  known_part(market).now};
    for (Failure& failure : copy_all<Failure>(market->failures, market->failure_count, copy)) {
        const auto type = std::ranges::find(result.types, failure.node_type, &NodeType::name);
        if (type == result.types.end()) continue;
        result.failures[static_cast<std::size_t>(type - result.types.begin())].push_back(std::move(failure));
    }
    return result;
}

struct ScorerBinding {
    using Base = Scorer;

    static Scorer& prepared(void* instance, const trimtab_market* market) {
        Scorer& scorer = *static_cast<Scorer*>(instance);
        if (scorer.generation_ != market->generation) {
            scorer.market_ = copy(market);
            scorer.prepare(scorer.market_);
            scorer.generation_ = market->generation;
        }
        scorer.market_.columns = market;
        return scorer;
    }

    static void write(const Verdict& verdict, const trimtab_score_call& call, std::uint32_t index) {
        // A host that cannot keep to a cap must not buy without one.
        const bool none_allowed = verdict.at_most && (*verdict.at_most <= 0 || call.at_most == nullptr);
        trimtab_verdict& out = call.verdicts[index];
        out.flags = flag_if(verdict.veto || none_allowed, TRIMTAB_VERDICT_VETO) |
                    flag_if(verdict.doubtful, TRIMTAB_VERDICT_DOUBTFUL) |
                    flag_if(verdict.last_resort, TRIMTAB_VERDICT_LAST_RESORT) |
                    flag_if(verdict.cost.has_value(), TRIMTAB_VERDICT_COSTED);
        std::ranges::copy(verdict.rank, std::begin(out.rank));
        out.cost = verdict.cost.value_or(0);
        if (verdict.at_most && !none_allowed) call.at_most[index] = *verdict.at_most;
        if (verdict.until && call.until != nullptr) call.until[index] = *verdict.until;
        if (verdict.doubt_until && call.doubt_until != nullptr) call.doubt_until[index] = *verdict.doubt_until;
        if (call.explain != nullptr) call.explain(call.context, index, lend(verdict.reason));
    }

    static trimtab_status score(void* instance, const trimtab_score_call* lent, const trimtab_error* error) noexcept {
        return guarded(error, [&] {
            const trimtab_score_call call = known_part(lent);
            Scorer& scorer = prepared(instance, call.market);
            for (std::uint32_t index = 0; index < call.count; ++index) {
                write(scorer.score(Candidate(scorer.market_, call, index)), call, index);
            }
        });
    }

    static trimtab_status price(void* instance, const trimtab_price_call* call, const trimtab_error* error) noexcept {
        return guarded(error, [&] {
            Scorer& scorer = prepared(instance, call->market);
            for (std::size_t type = 0; type < scorer.market_.types.size(); ++type) {
                const std::optional<double> stated = scorer.stated_price(scorer.market_.types[type], scorer.market_);
                call->prices[type] = stated.value_or(TRIMTAB_NO_PRICE);
            }
        });
    }

    static trimtab_status share(void* instance, const trimtab_share_call* call, const trimtab_error* error) noexcept {
        return guarded(error, [&] {
            Scorer& scorer = prepared(instance, call->market);
            std::map<std::string, std::uint32_t> groups;
            for (std::uint32_t type = 0; type < scorer.market_.types.size(); ++type) {
                const std::optional<GroupShare> given = scorer.share(scorer.market_.types[type], scorer.market_);
                if (!given) continue;
                call->shares[type] = {groups.emplace(given->group, type).first->second, 0, given->weight,
                                      given->amount};
            }
        });
    }

    static constexpr std::string_view id = TRIMTAB_SCORER_TABLE;
    static constexpr trimtab_scorer table{TRIMTAB_SCORER_SIZE, 0, score, price, share};
};

/// Leaves out the functions that the plugin only inherits, so that the host need not prepare their calls.
template <class Plugin>
struct ScorerBindingFor : ScorerBinding {
    static constexpr bool no_price = requires {
        { &Plugin::stated_price } -> std::same_as<decltype(&Scorer::stated_price)>;
    };
    static constexpr bool no_share = requires {
        { &Plugin::share } -> std::same_as<decltype(&Scorer::share)>;
    };
    static constexpr trimtab_scorer table{TRIMTAB_SCORER_SIZE, 0, score, no_price ? nullptr : price,
                                          no_share ? nullptr : share};
};

}  // namespace detail
}  // namespace trimtab

#define TRIMTAB_SCORER(Plugin, name, description) \
    TRIMTAB_DETAIL_EXPORT(ScorerBindingFor<Plugin>, "scorer", Plugin, name, description)
