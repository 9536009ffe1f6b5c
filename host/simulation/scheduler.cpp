#include "host/simulation/scheduler.hpp"

namespace trimtab::host {

Scheduler::Scheduler(Agenda& agenda, Placer& placer, Listener listener)
    : agenda_(agenda), placer_(placer), listener_(std::move(listener)) {}

void Scheduler::submit(const Request& request, Seconds duration) {
    ++tally_.submitted;
    tally_.last_change = agenda_.now();
    Queue& queue = queue_for(request);
    const Task task{.submitted = agenda_.now(), .duration = duration};
    if (queue.tasks.empty()) {
        if (start(queue, task, false)) return;
        queue.refused = true;
    }
    hold(queue);
    queue.tasks.push_back(task);
}

void Scheduler::offer(NodeNumber node) {
    if (joined_.empty()) agenda_.at(agenda_.now(), [this] { fill(std::exchange(joined_, {})); });
    joined_.push_back(node);
}

void Scheduler::restart_tasks_of(NodeNumber node) {
    for (Run& run : runs_) {
        if (run.queue == nullptr || run.decision.node != node) continue;
        --tally_.running;
        ++tally_.restarted;
        tally_.last_change = agenda_.now();
        Queue& queue = *std::exchange(run.queue, nullptr);
        hold(queue);
        queue.tasks.push_front(run.task);
        queue.refused = true;
    }
    // Deferred, since more nodes may go at this instant.
    agenda_.at(agenda_.now(), [this] { fill(placer_.numbers()); });
}

std::vector<Demand> Scheduler::demand() const {
    std::vector<Demand> demand;
    for (const auto& [request, queue] : queues_) {
        if (!queue.tasks.empty()) demand.push_back({request, std::ssize(queue.tasks)});
    }
    return demand;
}

std::vector<Seconds> Scheduler::waits() const {
    std::vector<Seconds> waits = waits_;
    for (const Queue* queue : backlog_) {
        for (const Task& task : queue->tasks) {
            if (!task.has_run) waits.push_back(agenda_.now() - task.submitted);
        }
    }
    return waits;
}

Scheduler::Queue& Scheduler::queue_for(const Request& request) {
    Queue*& queue = queue_by_address_[&request];
    if (queue == nullptr) {
        queue = &queues_[request];
        queue->shape = placer_.intern(request);
    }
    return *queue;
}

/// Comes before a task is put into the queue.
void Scheduler::hold(Queue& queue) {
    if (queue.tasks.empty()) backlog_.push_back(&queue);
    ++tally_.waiting;
    listener_.queues_changed();
}

bool Scheduler::start(Queue& queue, const Task& task, bool repeat) {
    Decision decision = placer_.place(*queue.shape, {.repeat = repeat});
    if (!decision.placed()) return false;
    if (!task.has_run) waits_.push_back(agenda_.now() - task.submitted);
    ++tally_.running;
    listener_.started(decision.node);

    if (free_slots_.empty()) {
        free_slots_.push_back(runs_.size());
        runs_.emplace_back();
    }
    const std::size_t slot = free_slots_.back();
    free_slots_.pop_back();
    runs_[slot] = {&queue, {task.submitted, task.duration, true}, std::move(decision)};
    agenda_.at(agenda_.now() + task.duration, [this, slot] { finish(slot); });
    return true;
}

void Scheduler::finish(std::size_t slot) {
    free_slots_.push_back(slot);
    Run& run = runs_[slot];
    const Queue* queue = std::exchange(run.queue, nullptr);
    if (queue == nullptr) return;
    const NodeNumber node = run.decision.node;
    placer_.release(*queue->shape, run.decision);
    --tally_.running;
    ++tally_.completed;
    tally_.last_change = agenda_.now();
    listener_.finished(node);
    fill({&node, 1});
}

/// A waiting task can have found room only on the `freed` nodes. The shape that has waited longest goes first.
void Scheduler::fill(std::span<const NodeNumber> freed) {
    fitting_.clear();
    for (Queue* queue : backlog_) {
        const auto fits = [&](NodeNumber node) { return placer_.fits(*queue->shape, node); };
        if (std::ranges::any_of(freed, fits)) fitting_.push_back(queue);
    }
    if (fitting_.empty()) return;
    std::ranges::stable_sort(fitting_, {}, [](const Queue* queue) { return queue->tasks.front().submitted; });
    for (Queue* queue : fitting_) fill_from(*queue, freed);
    std::erase_if(backlog_, [](const Queue* queue) { return queue->tasks.empty(); });
}

void Scheduler::fill_from(Queue& queue, std::span<const NodeNumber> freed) {
    for (const NodeNumber node : freed) {
        while (!queue.tasks.empty() && placer_.fits(*queue.shape, node)) {
            queue.refused = !start(queue, queue.tasks.front(), queue.refused || queue.tasks.front().has_run);
            if (queue.refused) return;
            queue.tasks.pop_front();
            --tally_.waiting;
            listener_.queues_changed();
        }
    }
}

}  // namespace trimtab::host
