#include "plugins/ray/data_history.hpp"

namespace trimtab::ray {

std::vector<RecentWorkers::Worker> RecentWorkers::update(const std::vector<Member>& members, Seconds now,
                                                         Seconds since) {
    std::vector<Worker*> were_idle;
    for (auto& [id, worker] : workers_) {
        if (std::exchange(worker.running, false) && worker.idle) were_idle.push_back(&worker);
    }
    auto next = workers_.begin();
    for (const Member& member : members) {
        if (member.head || member.state == Member::State::dead) continue;
        next = workers_.try_emplace(next, member.id);
        Worker& worker = next++->second;
        const bool running = member.state == Member::State::running;
        worker = {size_of(member.total), member.node_type, now, running, running ? member.idle > 0 : worker.idle};
    }
    std::vector<Worker> left;
    for (const Worker* worker : were_idle) {
        if (!worker->running) left.push_back(*worker);
    }
    std::erase_if(workers_, [&](const auto& known) { return known.second.seen_at < since; });
    updated_at_ = now;
    return left;
}

SizeCounts RecentWorkers::count(bool with_lost) const {
    SizeCounts counts;
    for (const auto& [id, worker] : workers_) {
        if (with_lost || worker.idle || worker.seen_at == updated_at_) ++counts[worker.size];
    }
    return counts;
}

void UseLevel::update(double use, Seconds now) {
    // Ray Data averages its use over this long.
    constexpr Seconds longest_dip = 10;
    if (level_ && use >= busy_share * *level_) last_near_ = now;
    if (level_ && use <= *level_ && now - last_near_ <= longest_dip) return;
    level_ = use;
    since_ = last_near_ = now;
    has_enough_ = false;
}

void UseLevel::note_idle_node_left(Seconds now) {
    // A Dataset that has only just started, or begun another stage, has had no chance to use the node.
    constexpr Seconds grace_period = 30;
    has_enough_ |= now - since_ >= grace_period;
}

}  // namespace trimtab::ray
