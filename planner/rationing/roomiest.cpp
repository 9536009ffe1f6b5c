#include "planner/rationing/roomiest.hpp"

#include <cmath>

namespace trimtab::planner {

RoomiestBuyer::RoomiestBuyer(const Problem& problem, ScorerChain& scorer_chain, const TypeRanking& ranking,
                             Purchases& purchases)
    : problem_(problem),
      scorer_chain_(scorer_chain),
      ranking_(ranking),
      purchases_(purchases),
      expected_(problem.offers.size()) {}

void RoomiestBuyer::expect(std::uint32_t item, std::int64_t count) {
    const PendingItem pending{.item = item, .shape = problem_.items[item].shapes.front()};
    for (std::uint32_t type = 0; type < expected_.size(); ++type) {
        if (ranking_.justifies(pending, type)) expected_[type] += static_cast<double>(count);
    }
    if (problem_.items[item].apart != no_index && count > 0) expected_apart_ += static_cast<double>(count);
}

bool RoomiestBuyer::has_first_claim(std::uint32_t item) const {
    const PendingItem pending{.item = item, .shape = problem_.items[item].shapes.front()};
    for (std::uint32_t type = 0; type < expected_.size(); ++type) {
        if (ranking_.justifies(pending, type) && ranking_.is_restricted(type)) return true;
    }
    return false;
}

double RoomiestBuyer::yield(const PendingItem& pending, std::uint32_t type, Aim aim) const {
    const Offer& offer = problem_.offers[type];
    const auto needs = problem_.shapes[pending.shape].needs;
    const std::int64_t per_host = aim == Aim::own_work && pending.apart != no_index ? 1 : max_count;
    const double room =
        static_cast<double>(offer.first_host.room(needs, per_host)) +
        static_cast<double>(offer.other_host.room(needs, per_host)) * static_cast<double>(offer.type->hosts - 1);
    const auto own = static_cast<double>(pending.left);
    return std::min(room, aim == Aim::all_work ? std::max(own, expected_[type]) : own);
}

std::uint32_t RoomiestBuyer::best_type(const PendingItem& pending, Aim aim,
                                       std::span<const std::uint32_t> refused) const {
    const Budget& budget = purchases_.budget();
    std::optional<std::vector<Budget::SharedLimit>> limits;
    // Lower is better. Ratios are rounded, so that the later keys decide between those that are equal on paper.
    using Key = std::tuple<bool, std::uint32_t, float, std::uint32_t, float, double, std::uint32_t>;
    std::optional<Key> best;
    for (std::uint32_t type = 0; type < problem_.offers.size(); ++type) {
        if (!ranking_.justifies(pending, type) || budget.units(type) == 0) continue;
        if (std::ranges::find(refused, type) != refused.end()) continue;
        if (!limits) limits = budget.shared_limits();
        double share_of_limits = 0;
        for (const Budget::SharedLimit& limit : *limits)
            share_of_limits = std::max(share_of_limits, limit.per_unit[type] / std::max(limit.left, least_cost));
        const double requests = yield(pending, type, aim);
        const auto hosts = static_cast<double>(problem_.offers[type].type->hosts);
        const Key key(ranking_.is_last_resort(pending, type), aim == Aim::all_work ? ranking_.tier(type) : 0,
                      share_of_limits / requests, ranking_.tier(type),
                      ranking_.cost(type).value_or(0) * hosts / requests, -requests, type);
        best = std::min(best.value_or(key), key);
    }
    return best ? std::get<6>(*best) : no_index;
}

Purchase RoomiestBuyer::unit_for(const PendingItem& pending, std::uint32_t type) const {
    Purchase unit{type};
    std::int64_t left = pending.left;
    for (std::int64_t hosts_left = problem_.offers[type].type->hosts; hosts_left > 0;) {
        const bool first = unit.hosts.empty();
        const std::int64_t each = purchases_.empty_room(type, first)
                                      .room(problem_.shapes[pending.shape].needs,
                                            pending.apart == no_index ? left : std::min<std::int64_t>(left, 1));
        Purchase::Hosts& hosts = unit.hosts.emplace_back(Purchase::Hosts{first ? 1 : hosts_left});
        if (each > 0) hosts = {std::min(hosts.count, left / each), {{0, each}}};
        left -= each * hosts.count;
        hosts_left -= hosts.count;
    }
    return unit;
}

bool RoomiestBuyer::buy(PendingItem& pending, std::uint32_t type, std::int64_t units) {
    const Purchase unit = unit_for(pending, type);
    Candidates host;
    host.add(type);
    host.hold(pending.shape, unit.hosts.front().packing.front().count);
    return !scorer_chain_.score(host).vetoed(0) && purchases_.buy(unit, units, {&pending, 1}) > 0;
}

/// Hosts that fill up one after another leave too few with room for the last STRICT_SPREAD gangs. So the hosts that
/// they will need are bought early, and filled evenly.
void RoomiestBuyer::buy_ahead(PendingItem& pending) {
    const std::uint32_t type = expected_apart_ > 0 ? best_type(pending, Aim::all_work, {}) : no_index;
    if (type == no_index) return;
    const double room = yield(pending, type, Aim::all_work);
    const std::int64_t before = purchases_.budget().bought(type);
    buy(pending, type, static_cast<std::int64_t>(std::min<double>(std::floor(expected_apart_ / room), max_count)));
    const std::int64_t units = (purchases_.budget().bought(type) - before) / problem_.offers[type].type->hosts;
    expected_apart_ -= room * static_cast<double>(units);
}

void RoomiestBuyer::buy_for(PendingItem& pending, Aim aim) {
    if (pending.apart != no_index && aim == Aim::all_work) buy_ahead(pending);
    if (pending.apart != no_index) purchases_.fill_emptiest(pending);
    purchases_.fill_spare(pending);
    std::vector<std::uint32_t> refused;
    while (pending.left > 0 && aim != Aim::none) {
        const std::uint32_t type = best_type(pending, aim, refused);
        if (type == no_index) return;
        if (!buy(pending, type, unlimited)) refused.push_back(type);
    }
}

}  // namespace trimtab::planner
