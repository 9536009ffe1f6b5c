#include "planner/cheapest/cheapest.hpp"

#include "planner/cheapest/exact.hpp"
#include "planner/cheapest/fragility.hpp"
#include "planner/cheapest/rounding.hpp"

namespace trimtab::planner {
namespace {

constexpr int max_rounds = 20;
constexpr int rounds_after_markup = 2;
/// How much of the waste under a random placement order is added to a type's price.
constexpr double caution = 0.3;
/// The most that sturdiness may add to the price of a plan.
constexpr double max_premium = 0.015;
/// Averages over placement orders say little about fewer hosts than this.
constexpr double hosts_for_averages = 12;

bool has_few_hosts(const Master& master) {
    double hosts = 0;
    for (std::size_t index = 0; index < master.patterns().size(); ++index) hosts += master.hosts(index);
    return hosts < hosts_for_averages;
}

/// Among mixes of nearly equal price, moves to types that do well whatever work lands on them. False if the solver
/// gave up.
bool prefer_sturdy_types(const Order& order, Relaxation& relaxation) {
    Master& master = relaxation.master();
    if (order.kinds().size() < 2 || order.types().size() < 2 || master.contended()) return true;

    const double cheapest = master.cost();
    const std::vector<double> wasted = fragility(order, master.values());
    for (const double weight : {caution, caution / 2, caution / 4, 0.0}) {
        std::vector<double> markups;
        markups.reserve(wasted.size());
        for (const double share : wasted) markups.push_back(1 + weight * share);
        master.set_markups(std::move(markups));
        if (!relaxation.improve(rounds_after_markup)) return false;
        if (master.cost() <= cheapest * (1 + max_premium)) break;
    }
    return true;
}

/// False, with nothing bought, if a limit binds while there are riders: hosts would then be bought for their sake,
/// such as accelerators for CPU work.
bool try_order(PurchaseContext& context, Order& order) {
    if (order.kinds().empty()) return true;
    Packer packer(order);
    const Budget& budget = context.purchases.budget();
    Relaxation relaxation(order, packer, order.counts(), budget, std::vector<double>(order.type_count(), 1), {});
    relaxation.seed();
    if (!relaxation.improve(max_rounds, Packer::Effort::thorough)) return true;
    if (relaxation.master().contended() && order.has_riders()) return false;
    const Master& master = relaxation.master();
    const bool few = has_few_hosts(master);
    if (!few && !prefer_sturdy_types(order, relaxation)) return true;
    std::vector<Lot> lots = round_to_hosts(order, packer, master, budget);
    const bool all_can_be_held = master.objective() <= master.cost() * (1 + 1e-6);
    if (few && all_can_be_held) improve_exactly(order, budget, master.values(), lots);
    order.buy(lots);
    return true;
}

}  // namespace

Group buy_cheapest(PurchaseContext& context, const Group& group, std::uint32_t tier) {
    Order together(context, group, tier, Order::Riders::welcome);
    if (try_order(context, together)) return group;

    Group drivers = group;
    std::erase_if(drivers, [&](std::uint32_t pending) {
        return std::ranges::any_of(together.types(), [&](std::uint32_t type) {
            return context.ranking.may_ride(context.pending_items[pending], type) &&
                   !context.ranking.justifies(context.pending_items[pending], type);
        });
    });
    if (drivers.empty()) drivers = group;
    Order apart(context, drivers, tier, Order::Riders::refused);
    try_order(context, apart);
    return drivers;
}

}  // namespace trimtab::planner
