// The scheduler's running work: its start, its pace and its end.
#include "tools/simulator/scheduler.hpp"

namespace trimtab::tools {

bool Scheduler::start(Queue& queue, Job job, bool repeat) {
    if (free_slots_.empty()) {
        free_slots_.push_back(runs_.size());
        runs_.emplace_back();
    }
    const std::size_t slot = free_slots_.back();
    Run& run = runs_[slot];
    choose_policy(job);
    if (queue.work->kind == Work::Kind::gang) {
        run.seats = placer_.place(queue.shape, repeat);
    } else {
        run.seats.bundles.resize(1);
        run.seats.bundles[0] = placer_.place(*queue.shape.bundles[0].shape, {.repeat = repeat});
        run.seats.outcome = run.seats.bundles[0].outcome;
    }
    if (!run.seats.placed()) return false;

    free_slots_.pop_back();
    run.queue = &queue;
    run.job = job;
    run.job.has_run = true;
    const Seconds restart_time = job.has_run ? treatments_[job.workload].restart_time : 0;
    run.begins = warm_up(run) + restart_time;
    tally_.lost_work += restart_time;
    run.ends = run.begins + job.duration;
    run.slowdown = 1;
    if (!job.has_run) waits_.push_back(run.begins - job.submitted);
    set_alarm(slot);
    count_running(slot, 1);
    retime_around(run);
    listener_.started({job.workload, job.number}, run.seats.bundles.front().node);
    return true;
}

void Scheduler::choose_policy(const Job& job) {
    const bool own = treatments_[job.workload].own_placement;
    if (std::exchange(placer_has_own_policy_, own) != own) placer_.swap_policy(other_policy_);
}

/// When all of its nodes are ready for its workload.
Seconds Scheduler::warm_up(const Run& run) {
    Seconds ready = event_queue_.now();
    if (model_.cold_start == 0) return ready;
    for (const Decision& seat : run.seats.bundles) {
        const auto warm =
            loads_[seat.node].warm_at.try_emplace(run.job.workload, event_queue_.now() + model_.cold_start);
        ready = std::max(ready, warm.first->second);
    }
    return ready;
}

void Scheduler::count_running(std::size_t slot, int change) {
    const Run& run = runs_[slot];
    tally_.running += change;
    if (run.job.duration == never) tally_.endless += change;
    tally_.last_change = event_queue_.now();
    auto seat = run.seats.bundles.begin();
    for (std::size_t part = 0; part < run.queue->footprints.size(); ++part) {
        const Footprint& footprint = run.queue->footprints[part];
        for (std::int64_t bundle = 0; bundle < run.queue->shape.bundles[part].count; ++bundle, ++seat) {
            Load& load = loads_[seat->node];
            load.cpus_used += footprint.cpus * change;
            if (run.queue->work->kind != Work::Kind::task) load.lasting_runs += change;
            if (change > 0) load.runs.insert(slot);
            if (!load.worker) continue;
            for (const auto& [usage, amount] : footprint.amounts)
                usage->used.add(Sum{amount} * change, event_queue_.now());
        }
    }
}

/// The load has changed on that run's nodes.
void Scheduler::retime_around(const Run& run) {
    if (model_.overload_slowdown == 1) return;
    std::set<NodeNumber> nodes;
    for (const Decision& seat : run.seats.bundles) nodes.insert(seat.node);
    for (const NodeNumber node : nodes) {
        for (const std::size_t slot : loads_[node].runs) retime(slot);
    }
}

/// A gang goes at the pace of its slowest node. An actor's duration is a lifetime, which no load stretches.
void Scheduler::retime(std::size_t slot) {
    Run& run = runs_[slot];
    if (run.queue == nullptr || run.queue->work->kind == Work::Kind::actor) return;
    double slowdown = 1;
    for (const Decision& seat : run.seats.bundles) {
        const Load& load = loads_[seat.node];
        if (load.cpus > 0) {
            slowdown = std::max(slowdown, model_.slowdown_at(to_units(load.cpus_used) / to_units(load.cpus)));
        }
    }
    const Seconds from = std::max(event_queue_.now(), run.begins);
    run.ends = from + (run.ends - from) * (slowdown / std::exchange(run.slowdown, slowdown));
    if (run.ends < run.alarm) set_alarm(slot);
}

void Scheduler::set_alarm(std::size_t slot) {
    Run& run = runs_[slot];
    run.alarm = run.ends;
    if (run.alarm != never) event_queue_.at(run.alarm, [this, slot] { check(slot); });
}

/// An alarm is never withdrawn: its run may have ended or been slowed since, and another may have the slot.
void Scheduler::check(std::size_t slot) {
    const Run& run = runs_[slot];
    if (run.queue == nullptr || run.alarm > event_queue_.now()) return;
    if (run.ends > event_queue_.now()) return set_alarm(slot);
    finish(slot);
}

void Scheduler::finish(std::size_t slot) {
    ++tally_.completed;
    tally_.last_result = event_queue_.now();
    if (runs_[slot].job.losses >= hopeless_losses) --tally_.hopeless;
    Queue& queue = stop(slot, true);
    if (model_.report_delay == 0) return release(slot, queue);
    event_queue_.at(event_queue_.now() + model_.report_delay, [this, slot, &queue] { release(slot, queue); });
}

void Scheduler::lose(std::size_t slot) {
    Queue& queue = stop(slot, false);
    const Run& run = runs_[slot];
    placer_.release(queue.shape, run.seats);
    free_slots_.push_back(slot);

    ++tally_.restarted;
    Job job = run.job;
    const Seconds ran = std::max(0.0, event_queue_.now() - run.begins);
    if (queue.work->kind == Work::Kind::actor || treatments_[job.workload].restartable) {
        job.duration = std::max(0.0, run.ends - std::max(event_queue_.now(), run.begins)) / run.slowdown;
        if (ran == 0) job.duration = run.job.duration;
    } else {
        tally_.lost_work += ran;
    }
    if (job.duration == run.job.duration && ++job.losses == hopeless_losses) ++tally_.hopeless;
    hold(queue);
    queue.jobs.insert(std::ranges::upper_bound(queue.jobs, job.serial, {}, &Job::serial), job);
    queue.refused = true;
}

/// Its resources stay taken in the placer's books.
Scheduler::Queue& Scheduler::stop(std::size_t slot, bool done) {
    Run& run = runs_[slot];
    listener_.stopped({run.job.workload, run.job.number}, run.seats.bundles.front().node, done);
    count_running(slot, -1);
    Queue& queue = *std::exchange(run.queue, nullptr);
    for (const Decision& seat : run.seats.bundles) {
        std::set<std::size_t>& runs = loads_[seat.node].runs;
        if (runs.erase(slot) > 0 && runs.empty()) listener_.fell_idle(seat.node);
    }
    retime_around(run);
    return queue;
}

/// The news has come that a run has finished.
void Scheduler::release(std::size_t slot, Queue& queue) {
    const Run& run = runs_[slot];
    placer_.release(queue.shape, run.seats);
    freed_.clear();
    for (const Decision& seat : run.seats.bundles) freed_.push_back(seat.node);
    free_slots_.push_back(slot);
    if (--queue.unfinished == 0) queues_.erase(queues_.find(queue.work.get()));
    fill(freed_);
}

}  // namespace trimtab::tools
