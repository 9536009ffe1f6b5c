#include "planner/attempt.hpp"

#include "planner/buying.hpp"
#include "planner/explain.hpp"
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
      reuse_(problem_, removals_, plugins.policy, plugins.services),
      purchases_(problem_, Budget(problem_, removals_, scorer_chain_)),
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
    serve_work(options);
    if (broke_a_gang_) return;
    serve(items_of(WorkRef::Kind::headroom));

    if (const Items minimum = items_of(WorkRef::Kind::minimum); !minimum.empty()) {
        reuse_.begin_minimum();
        purchases_.begin_minimum();
        reuse_.honour(options.assignments, true, left_);
        serve(minimum);
    }
    removals_.release_unneeded(reuse_.needed(), purchases_.hosts_by_type());
    finish();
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

    plan_.launch = purchases_.launches();
    plan_.review_at = scorer_chain_.review_at();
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
