#include "planner/cheapest/cheapest.hpp"

#include "planner/cheapest/exact.hpp"
#include "planner/cheapest/expected_waste.hpp"
#include "planner/cheapest/larger_hosts.hpp"
#include "planner/cheapest/rounding.hpp"

namespace trimtab::planner {
namespace {

constexpr int max_rounds = 14;
constexpr int rounds_after_markup = 2;
/// How much of the waste under a random placement order is added to a type's price.
constexpr double waste_weight = 0.5;
/// The most that robustness may add to the price of a plan.
constexpr double max_premium = 0.015;
/// Averages over placement orders say little about fewer hosts than this.
constexpr double hosts_for_averages = 12;

bool has_few_hosts(const MasterProblem& master) {
    double hosts = 0;
    for (std::size_t index = 0; index < master.patterns().size(); ++index) hosts += master.hosts(index);
    return hosts < hosts_for_averages;
}

/// Among mixes of nearly equal price, moves to types that do well whatever work lands on them.
void prefer_robust_types(const CoverProblem& cover, Relaxation& relaxation) {
    MasterProblem& master = relaxation.master();
    if (cover.kinds().size() < 2 || cover.types().size() < 2 || master.is_limited()) return;

    const double cheapest = master.cost();
    const std::vector<double> wasted = expected_waste(cover, master.values());
    for (const double weight : {waste_weight, waste_weight / 2, waste_weight / 4, 0.0}) {
        std::vector<double> markups;
        markups.reserve(wasted.size());
        for (const double share : wasted) markups.push_back(1 + weight * share);
        master.set_markups(std::move(markups));
        relaxation.improve(rounds_after_markup);
        if (master.cost() <= cheapest * (1 + max_premium)) break;
    }
}

/// False, with nothing bought, if a limit binds while backfill is allowed: hosts would then be bought for the
/// backfill's sake, such as accelerators for CPU work.
bool try_buy(PurchaseContext& context, CoverProblem& cover) {
    if (cover.kinds().empty()) return true;
    Packer packer(cover);
    const Budget& budget = context.purchases.budget();
    Relaxation relaxation(cover, packer, cover.counts(), budget, std::vector<double>(cover.type_count(), 1), {});
    relaxation.seed();
    relaxation.improve(max_rounds, Packer::Effort::thorough);
    if (relaxation.master().is_limited() && cover.has_backfill()) return false;
    const MasterProblem& master = relaxation.master();
    const bool few = has_few_hosts(master);
    if (!few) prefer_robust_types(cover, relaxation);
    std::vector<Batch> batches = round_to_hosts(cover, packer, master, budget);
    const bool all_can_be_held = master.objective() <= master.cost() * (1 + 1e-6);
    if (few && all_can_be_held) improve_exactly(cover, budget, master.values(), batches);
    if (!few) prefer_larger_hosts(cover, budget, batches);
    cover.buy(batches);
    return true;
}

}  // namespace

Group buy_cheapest(PurchaseContext& context, const Group& group, std::uint32_t tier) {
    CoverProblem with_backfill(context, group, tier, CoverProblem::Backfill::allowed);
    if (try_buy(context, with_backfill)) return group;

    Group justifying = group;
    std::erase_if(justifying, [&](std::uint32_t pending) {
        return std::ranges::any_of(with_backfill.types(), [&](std::uint32_t type) {
            return context.ranking.may_backfill(context.pending_items[pending], type) &&
                   !context.ranking.justifies(context.pending_items[pending], type);
        });
    });
    if (justifying.empty()) justifying = group;
    CoverProblem without_backfill(context, justifying, tier, CoverProblem::Backfill::refused);
    try_buy(context, without_backfill);
    return justifying;
}

}  // namespace trimtab::planner
