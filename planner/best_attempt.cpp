#include "planner/best_attempt.hpp"

namespace trimtab::planner {
namespace {

using Method = Attempt::Method;

/// While the hosts of an earlier plan are on their way, a plan that changes nothing is not second-guessed.
bool stands(const Plan& plan, const PassOptions& options) {
    return !options.assignments.empty() && plan.launch.empty() && plan.terminate.empty();
}

class Contest {
public:
    Contest(const PassContext& context, const PassOptions& options, std::unique_ptr<Attempt> together)
        : context_(context), options_(options), has_shares_(!context.scorer_chain.splits().empty()) {
        if (together) consider(std::move(together), Method::together);
    }

    std::unique_ptr<Attempt> run() {
        auto exact = std::make_unique<Attempt>(context_, options_, Method::exactly);
        const bool searched = exact->searched();
        consider(std::move(exact), Method::exactly);
        if (searched) consider(std::make_unique<Attempt>(context_, options_, Method::in_turn), Method::in_turn);
        if (method_ != Method::together) buy_together();
        return std::move(best_);
    }

private:
    /// Less is better.
    using Shortfall = std::tuple<bool, std::size_t, Sum, Sum, bool, std::array<Sum, 4>, bool>;

    Shortfall shortfall_of(const Attempt& attempt, Method method) const {
        const Plan& plan = attempt.plan();
        Sum bundles = 0;
        for (const Unmet& unmet : plan.unmet) {
            if (unmet.work.kind != WorkRef::Kind::gang) break;
            for (const Demand& row : context_.problem.snapshot.gangs[unmet.work.index].bundles) bundles += row.count;
        }
        const std::array<Sum, 4> unmet = unmet_by_kind(plan);
        return {!stands(plan, options_),
                attempt.starved(),
                unmet.front(),
                bundles,
                has_shares_ && method != Method::together,
                unmet,
                !plan.launch.empty()};
    }

    void consider(std::unique_ptr<Attempt> attempt, Method method) {
        if (attempt->is_void()) return;
        const Shortfall shortfall = shortfall_of(*attempt, method);
        if (best_ && shortfall == least_) {
            // The cost search and the scorers have the last word between plans that cost the same.
            const double margin = method == Method::together ? 1 + 1e-9 : 1 - 1e-9;
            const std::optional<double> cost = attempt->cost_of(attempt->plan());
            if (cost ? *cost > *attempt->cost_of(best_->plan()) * margin || (*cost == 0 && margin < 1) : margin < 1)
                return;
        } else if (best_ && shortfall > least_) {
            return;
        }
        best_ = std::move(attempt);
        least_ = shortfall;
        method_ = method;
    }

    /// Now that it is known what can be served, that is bought for in the usual way.
    void buy_together() {
        std::vector<std::int64_t> quotas = best_->served();
        for (std::size_t item = 0; has_shares_ && item < quotas.size(); ++item) {
            if (context_.problem.items[item].work.kind != WorkRef::Kind::gang)
                quotas[item] = std::min<std::int64_t>(quotas[item], 1);
        }
        if (!quotas.empty())
            consider(std::make_unique<Attempt>(context_, options_, Method::together, quotas), Method::together);
    }

    const PassContext& context_;
    const PassOptions& options_;
    bool has_shares_;
    std::unique_ptr<Attempt> best_;
    Shortfall least_;
    Method method_ = Method::together;
};

}  // namespace

std::array<Sum, 4> unmet_by_kind(const Plan& plan) {
    std::array<Sum, 4> counts{};
    for (const Unmet& unmet : plan.unmet) counts[static_cast<std::size_t>(unmet.work.kind)] += unmet.count;
    return counts;
}

std::unique_ptr<Attempt> best_attempt(const PassContext& context, const PassOptions& options) {
    auto together = std::make_unique<Attempt>(context, options, Method::together);
    if (together->is_void() || !std::ranges::all_of(together->plan().unmet, &Unmet::infeasible))
        return Contest(context, options, std::move(together)).run();

    // The earlier plan may have made ends meet by a packing of the running nodes that the policy does not find.
    const bool scarce = has_limits(context.problem.rules) || !context.problem.snapshot.failures.empty();
    if (!scarce || options.assignments.empty() || together->plan().launch.empty()) return together;
    auto best = Contest(context, options, nullptr).run();
    const bool as_good = unmet_by_kind(best->plan()) <= unmet_by_kind(together->plan());
    return stands(best->plan(), options) && as_good ? std::move(best) : std::move(together);
}

}  // namespace trimtab::planner
