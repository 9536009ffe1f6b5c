#include "planner/attempt.hpp"

#include <fmt/core.h>

#include <cmath>

#include "planner/buying.hpp"
#include "planner/explain.hpp"
#include "planner/incomplete_gangs.hpp"
#include "planner/shortfall.hpp"

namespace trimtab::planner {
namespace {

Removals first_removals(const Problem& problem, const PassOptions& options) {
    Removals removals(problem);
    removals.repeat(options.released);
    removals.trim_to_limits();
    return removals;
}

}  // namespace

Attempt::Attempt(const Rules& rules, const Snapshot& snapshot, const PassOptions& options, const Plugins& plugins)
    : problem_(rules, snapshot),
      scorer_chain_(problem_, plugins.scorers, plugins.market_generation, plugins.prices),
      removals_(first_removals(problem_, options)),
      reuse_(problem_, removals_, scorer_chain_, plugins.policy, plugins.services, options.avoid_dear_nodes),
      purchases_(problem_, Budget(problem_, removals_, scorer_chain_, options.look_ahead)),
      gang_items_(snapshot.gangs.size()),
      keep_shares_(options.keep_shares) {
    for (const Item& item : problem_.items) left_.push_back(item.count);
    for (const std::uint32_t item : items_of(WorkRef::Kind::gang)) {
        gang_items_[problem_.items[item].work.index].push_back(item);
    }
    fell_short_ = !buy_min_workers(problem_, scorer_chain_, purchases_);
    buy_floor(problem_, purchases_, options.floor);

    reuse_.honour(options.assignments, false, left_);
    set_aside_impossible_gangs();
    serve_one_each(options.starved);
    serve_work(options);
    if (broke_a_gang_) return;
    serve(items_of(WorkRef::Kind::headroom));

    if (const Items minimum = items_of(WorkRef::Kind::minimum); !minimum.empty()) {
        reuse_.begin_minimum();
        purchases_.begin_minimum();
        reuse_.honour(options.assignments, true, left_);
        serve(minimum);
    }
    plan_.launch = purchases_.launches();
    release();
    finish();
}

void Attempt::release() {
    if (!problem_.snapshot.headroom.empty() || !problem_.snapshot.minimum.empty())
        reuse_.keep_until_joined(plan_.launch);
    const std::vector<std::uint8_t> needed = reuse_.needed();
    const std::vector<std::int64_t> bought = purchases_.hosts_by_type();
    removals_.release_unneeded(needed, bought);
    abandon_incomplete_gangs(problem_, gang_items_, needed, bought, removals_, plan_.unmet);
}

Seconds Attempt::pause_of(std::uint32_t item) const {
    const WorkRef work = problem_.items[item].work;
    return work.kind == WorkRef::Kind::gang ? problem_.snapshot.gangs[work.index].paused : 0;
}

std::set<std::uint32_t> Attempt::starved() const {
    const auto has_host = [&](std::uint32_t index) {
        const Shape& shape = problem_.shapes[index];
        if (std::ranges::any_of(plan_.launch, [&](const Launch& launch) { return shape.fits[launch.type] != 0; }))
            return true;
        for (std::uint32_t row = 0; row < problem_.table.size(); ++row) {
            const bool stays = !problem_.table.node(row).stalled && !removals_.leaves(problem_.node_index(row));
            if (stays && problem_.could_hold(row, shape)) return true;
        }
        return false;
    };
    const auto can_be_bought = [&](std::uint32_t shape) { return problem_.shapes[shape].type_count > 0; };
    std::set<std::uint32_t> rows;
    for (const std::uint32_t item : items_of(WorkRef::Kind::demand)) {
        const auto& shapes = problem_.items[item].shapes;
        if (left_[item] > 0 && std::ranges::any_of(shapes, can_be_bought) && std::ranges::none_of(shapes, has_host))
            rows.insert(problem_.items[item].work.index);
    }
    return rows;
}

void Attempt::serve_one_each(const std::set<std::uint32_t>& rows) {
    if (rows.empty()) return;
    Items items = items_of(WorkRef::Kind::demand);
    std::erase_if(
        items, [&](std::uint32_t item) { return left_[item] == 0 || !rows.contains(problem_.items[item].work.index); });
    const std::vector<std::int64_t> before = left_;
    for (const std::uint32_t item : items) left_[item] = 1;
    serve(items);
    for (const std::uint32_t item : items) left_[item] += before[item] - 1;
}

Attempt::Items Attempt::items_of(WorkRef::Kind kind) const {
    Items items;
    for (std::uint32_t item = 0; item < problem_.items.size(); ++item) {
        if (problem_.items[item].work.kind == kind) items.push_back(item);
    }
    return items;
}

void Attempt::set_aside_impossible_gangs() {
    for (std::uint32_t gang = 0; gang < gang_items_.size(); ++gang) {
        const auto impossible = std::ranges::find_if(
            gang_items_[gang], [&](std::uint32_t item) { return infeasible(problem_, problem_.items[item]); });
        if (impossible != gang_items_[gang].end()) give_up(gang, *impossible);
    }
}

void Attempt::serve_work(const PassOptions& options) {
    for (const bool urgent : {true, false}) {
        const auto now = [&](WorkRef::Kind kind, std::uint32_t index) {
            return options.urgent.contains({kind, index}) == urgent;
        };
        for (std::uint32_t gang = 0; options.gangs_in_turn && gang < gang_items_.size(); ++gang) {
            if (now(WorkRef::Kind::gang, gang)) serve_gang(gang);
        }
        Items items;
        for (std::uint32_t item = 0; item < problem_.items.size(); ++item) {
            const WorkRef work = problem_.items[item].work;
            if (work.is_real() && left_[item] > 0 && now(work.kind, work.index)) items.push_back(item);
        }
        serve(items);
    }
    if (options.gangs_in_turn) retry_gangs();
    broke_a_gang_ =
        std::ranges::any_of(items_of(WorkRef::Kind::gang), [&](std::uint32_t item) { return left_[item] > 0; });
}

/// A gang that could not be whole in its turn may be, on the room that later purchases have left.
void Attempt::retry_gangs() {
    if (purchases_.batches().empty()) return;
    for (Unmet& unmet : std::exchange(plan_.unmet, {})) {
        if (unmet.infeasible) {
            plan_.unmet.push_back(std::move(unmet));
            continue;
        }
        for (const std::uint32_t item : gang_items_[unmet.work.index]) left_[item] = problem_.items[item].count;
        serve_gang(unmet.work.index);
    }
}

void Attempt::serve_gang(std::uint32_t gang) {
    const Items& items = gang_items_[gang];
    const auto waits = [&](std::uint32_t item) { return left_[item] > 0; };
    if (std::ranges::none_of(items, waits)) return;

    Purchases before = purchases_;
    if (serve_whole(items)) return;
    // The reason is read off the budget that the gang has just exhausted.
    give_up(gang, *std::ranges::find_if(items, waits));
    const std::vector<std::int64_t> had = before.hosts_by_type();
    const std::vector<std::int64_t> tried = purchases_.hosts_by_type();
    purchases_ = std::move(before);
    if (purchases_.budget().shared_limits().empty()) return;
    std::vector<std::int64_t> bought;
    std::ranges::transform(tried, had, std::back_inserter(bought), std::minus{});
    if (const auto most = std::ranges::max_element(bought); most != bought.end() && *most > 0) {
        serve_without(gang, static_cast<std::uint32_t>(most - bought.begin()));
    }
}

bool Attempt::serve_whole(const Items& items) {
    purchases_.budget().begin_indivisible();
    serve(items);
    purchases_.budget().end_indivisible();
    return std::ranges::all_of(items, [&](std::uint32_t item) { return left_[item] == 0; });
}

/// The type that the scorers like best may use up a shared limit within which other types hold the whole gang.
/// This tries again for the gang that was given up last.
void Attempt::serve_without(std::uint32_t gang, std::uint32_t type) {
    const Items& items = gang_items_[gang];
    Purchases before = purchases_;
    for (const std::uint32_t item : items) left_[item] = problem_.items[item].count;
    purchases_.budget().bar(type);
    if (serve_whole(items)) {
        purchases_.budget().bar(no_index);
        plan_.unmet.pop_back();
        return;
    }
    purchases_ = std::move(before);
    reuse_.withdraw(gang);
    for (const std::uint32_t item : items) left_[item] = 0;
}

void Attempt::give_up(std::uint32_t gang, std::uint32_t item) {
    Unmet unmet = shortfall(problem_, scorer_chain_, purchases_.budget(), problem_.items[item], left_[item]);
    unmet.work.bundle = 0;
    unmet.count = 1;
    if (pause_of(item) > 0 && !unmet.infeasible)
        unmet.reason =
            fmt::format("only some of its hosts could be had, next try in {:.0f} s", std::ceil(pause_of(item)));
    plan_.unmet.push_back(std::move(unmet));
    reuse_.withdraw(gang);
    for (const std::uint32_t own : gang_items_[gang]) left_[own] = 0;
}

/// Tries each item's selectors in order, first without the types that are probably sold out and then with them.
void Attempt::serve(const Items& items) {
    for (std::size_t round = 0;; ++round) {
        std::vector<PendingItem> pending_items;
        for (const std::uint32_t index : items) {
            const Item& item = problem_.items[index];
            const std::size_t selectors = item.shapes.size();
            if (left_[index] == 0 || round >= (selectors == 1 ? 1 : 2 * selectors)) continue;
            pending_items.push_back(
                {index, item.shapes[round % selectors], item.apart, selectors > 1 && round < selectors, left_[index]});
        }
        if (pending_items.empty()) return;

        std::vector<PendingItem*> by_choice;
        by_choice.reserve(pending_items.size());
        for (PendingItem& pending : pending_items) by_choice.push_back(&pending);
        std::ranges::stable_sort(
            by_choice, {}, [&](const PendingItem* pending) { return problem_.shapes[pending->shape].type_count; });
        for (PendingItem* pending : by_choice) {
            reuse_.place(*pending);
            // The hosts bought for real work count towards a minimum before any queued host is kept for it.
            if (problem_.items[pending->item].work.kind == WorkRef::Kind::minimum) purchases_.fill_spare(*pending);
            reuse_.place_on_queued(*pending);
        }
        for (const PendingItem& pending : pending_items) left_[pending.item] = pending.left;
        std::erase_if(pending_items, [&](const PendingItem& pending) { return pause_of(pending.item) > 0; });
        buy_for(problem_, scorer_chain_, purchases_, pending_items, keep_shares_);
        for (const PendingItem& pending : pending_items) left_[pending.item] = pending.left;
    }
}

void Attempt::finish() {
    for (std::uint32_t item = 0; item < left_.size(); ++item) {
        if (left_[item] == 0) continue;
        plan_.unmet.push_back(
            shortfall(problem_, scorer_chain_, purchases_.budget(), problem_.items[item], left_[item]));
    }
    std::ranges::sort(plan_.unmet, {}, &Unmet::work);
    fell_short_ = fell_short_ || std::ranges::any_of(plan_.unmet, [](const Unmet& unmet) { return !unmet.infeasible; });

    plan_.review_at = scorer_chain_.review_at();
    for (const WaitingGang& gang : problem_.snapshot.gangs) {
        const Seconds next_try = problem_.snapshot.now + gang.paused;
        if (gang.paused > 0) plan_.review_at = std::min(plan_.review_at.value_or(next_try), next_try);
    }
    plan_.reuse = reuse_.reuse();
    plan_.terminate = removals_.terminations();
    plan_.over_limit = removals_.over_limit();
    std::ranges::sort(plan_.terminate, {}, &Termination::node);
    for (Launch& launch : plan_.launch) {
        launch.price = problem_.offers[launch.type].type->price;
        plan_.cost_per_hour += launch.price.value_or(0) * static_cast<double>(launch.count);
    }
}

Explanation Attempt::explain() {
    return planner::explain(problem_, scorer_chain_, purchases_, removals_, plan_);
}

}  // namespace trimtab::planner
