#include "plugins/ray/task_count.hpp"

namespace trimtab::ray {
namespace {

/// Actors may have taken the place of as many tasks.
constexpr Seconds recount_interval = 1;
/// While the GCS gives no list.
constexpr Seconds count_lifetime = 10;

}  // namespace

void TaskCount::classify(const std::vector<Demand>& demand, Seconds report_period) {
    classified_at_ = host_.now();
    for (const auto& [id, actor] : actors_.waiting()) {
        if (actor.in_gang) continue;
        WaitingActor& known =
            waiting_.try_emplace(id, WaitingActor{actor.request.resources, classified_at_}).first->second;
        if (actor.node_id.empty()) known.seen_at = classified_at_;
    }
    // Selectors are not compared, since Ray may show another than the one that the actor was given.
    std::map<Resources, std::int64_t> actors;
    for (auto entry = waiting_.begin(); entry != waiting_.end();) {
        const auto& [id, actor] = *entry;
        const bool recent = classified_at_ <= actor.seen_at + recount_interval + report_period;
        if (recent) ++actors[actor.resources];
        // An actor that asks for nothing needs a free CPU to start.
        if (recent && actor.resources.empty()) ++actors[{{"CPU", one}}];
        entry = recent || actors_.waiting().contains(id) ? std::next(entry) : waiting_.erase(entry);
    }
    rows_.clear();
    for (const Demand& row : demand) rows_[row.request] = {row.count, actors[row.request.resources]};
}

void TaskCount::count(Observation& observation, Seconds report_period, Deadline deadline) {
    std::vector<Demand>& demand = observation.demand;
    if (demand.empty()) return rows_.clear();
    const auto known = [&](const Demand& row) {
        const auto found = rows_.find(row.request);
        return found == rows_.end() ? Row() : found->second;
    };
    const auto has_changed = [&](const Demand& row) { return known(row).count != row.count; };
    if (host_.now() >= classified_at_ + recount_interval || std::ranges::any_of(demand, has_changed)) {
        throttle_.when_due(host_, [&] {
            failing_ = !actors_.refresh_waiting(deadline);
            if (!failing_) classify(demand, report_period);
        });
    }
    if (failing_ && host_.now() >= classified_at_ + count_lifetime) rows_.clear();

    // A burst that was not known as tasks would be bought in full.
    if (!failing_) {
        for (Demand& row : demand) row.count = std::min(row.count, known(row).count);
        std::erase_if(demand, [](const Demand& row) { return row.count == 0; });
    }
    for (const Demand& row : demand) {
        const Row counted = known(row);
        observation.tasks.push_back(std::max<std::int64_t>(std::min(row.count, counted.count) - counted.actors, 0));
    }
}

}  // namespace trimtab::ray
