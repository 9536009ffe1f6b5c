#include "tools/simulator/scheduler.hpp"

namespace trimtab::tools {

bool Scheduler::ByValue::operator()(const Work* left, const Work* right) const {
    if (left == right) return false;
    const auto head = [](const Work* work) { return std::tie(work->kind, work->request, work->strategy); };
    if (const auto order = head(left) <=> head(right); std::is_neq(order)) return std::is_lt(order);
    const auto whole = [](const Demand& bundle) { return std::tie(bundle.request, bundle.count); };
    return std::ranges::lexicographical_compare(left->bundles, right->bundles, {}, whole, whole);
}

Scheduler::Scheduler(ClusterModel model, std::vector<Treatment> treatments, EventQueue& event_queue, Placer& placer,
                     PolicyCaller own_policy, Listener listener)
    : model_(std::move(model)),
      treatments_(std::move(treatments)),
      event_queue_(event_queue),
      placer_(placer),
      other_policy_(std::move(own_policy)),
      listener_(std::move(listener)) {
    tally_.last_result = tally_.last_change = event_queue.start();
}

void Scheduler::submit(const Arrival& arrival, std::uint32_t workload) {
    tally_.last_change = tally_.last_result = event_queue_.now();
    Queue& queue = queue_for(arrival.work);
    ++queue.unfinished;
    const Job job{event_queue_.now(), arrival.duration, static_cast<std::uint32_t>(++tally_.submitted), workload,
                  static_cast<std::uint32_t>(arrival.number)};
    if (queue.jobs.empty()) {
        if (start(queue, job, false)) return;
        queue.refused = true;
    }
    hold(queue);
    queue.jobs.push_back(job);
}

NodeNumber Scheduler::add(Node node) {
    loads_.push_back({.worker = !node.head, .cpus = amount_of(node.total, "CPU")});
    const NodeNumber number = placer_.add(std::move(node));
    count_node(number, 1);
    fill({&number, 1});
    return number;
}

void Scheduler::remove(NodeNumber node) {
    count_node(node, -1);
    placer_.remove(node);
    const std::set<std::size_t> lost = std::exchange(loads_[node].runs, {});
    for (const std::size_t slot : lost) lose(slot);
    loads_[node] = {};
    if (!lost.empty()) refill_soon();
}

void Scheduler::move_actors(NodeNumber node) {
    for (const std::size_t slot : std::set(loads_[node].runs)) {
        const Run& run = runs_[slot];
        if (run.queue->work->kind == Work::Kind::actor && treatments_[run.job.workload].restartable) lose(slot);
    }
    refill_soon();
}

void Scheduler::resume(NodeNumber node) {
    placer_.resume(node);
    refill_soon();
}

/// Deferred, since more nodes may go or come back at this instant.
void Scheduler::refill_soon() {
    if (std::exchange(refill_due_, true)) return;
    event_queue_.at(event_queue_.now(), [this] {
        refill_due_ = false;
        fill(placer_.numbers());
    });
}

void Scheduler::show_waiting(Observation& observation) const {
    // In an order that lasts, so that an unchanged backlog looks unchanged.
    std::vector<Queue*> queues = backlog_;
    std::ranges::sort(queues, ByValue{}, [](const Queue* queue) { return queue->work.get(); });
    const auto reported = [&](const Job& job) { return job.submitted + model_.report_delay <= event_queue_.now(); };
    for (const Queue* queue : queues) {
        const Work& work = *queue->work;
        const std::int64_t count = std::ranges::partition_point(queue->jobs, reported) - queue->jobs.begin();
        if (work.kind != Work::Kind::gang) {
            if (count == 0) continue;
            observation.demand.push_back({work.request, count});
            observation.tasks.push_back(work.kind == Work::Kind::task ? count : 0);
            continue;
        }
        for (std::size_t index = 0; index < std::min<std::size_t>(count, max_gangs_shown); ++index) {
            observation.gangs.push_back(
                {"gang-" + std::to_string(queue->jobs[index].serial), work.strategy, work.bundles});
        }
    }
}

void Scheduler::show_running(NodeNumber node, Member& member) const {
    if (loads_[node].lasting_runs == 0) return;
    for (const std::size_t slot : loads_[node].runs) {
        const Run& run = runs_[slot];
        const Work& work = *run.queue->work;
        member.holds_bundle |= work.kind == Work::Kind::gang;
        if (work.kind != Work::Kind::actor) continue;
        member.holds_actor = true;
        member.work.push_back({.kind = RunningWork::Kind::actor,
                               .id = std::to_string(run.job.serial),
                               .demand = {work.request},
                               .restartable = treatments_[run.job.workload].restartable});
    }
}

std::vector<Seconds> Scheduler::waits() const {
    std::vector<Seconds> waits = waits_;
    for (const Queue* queue : backlog_) {
        for (const Job& job : queue->jobs) {
            if (!job.has_run) waits.push_back(event_queue_.now() - job.submitted);
        }
    }
    return waits;
}

Scheduler::Queue& Scheduler::queue_for(const std::shared_ptr<const Work>& work) {
    const auto [entry, added] = queues_.try_emplace(work.get());
    Queue& queue = entry->second;
    if (!added) return queue;
    queue.work = work;
    queue.shape.strategy = work->strategy;
    const auto add_bundles = [&](const Request& request, std::int64_t count) {
        queue.shape.bundles.push_back({placer_.intern(request), count});
        Footprint& footprint = queue.footprints.emplace_back(Footprint{amount_of(request.resources, "CPU")});
        for (const auto& [name, amount] : request.resources) footprint.amounts.emplace_back(&usage_[name], amount);
    };
    if (work->kind != Work::Kind::gang) add_bundles(work->request, 1);
    for (const auto& [request, count] : work->bundles) add_bundles(request, count);
    return queue;
}

/// Comes before a job is put into the queue.
void Scheduler::hold(Queue& queue) {
    const bool opens = queue.jobs.empty();
    if (opens) backlog_.push_back(&queue);
    count_waiting(queue, 1);
    const Seconds due = event_queue_.now() + model_.report_delay;
    if (model_.report_delay == 0 || std::exchange(queue.news_due, due) == due) return;
    event_queue_.at(due, [this, opens] { listener_.queue_changed(opens); });
}

void Scheduler::count_waiting(const Queue& queue, int change) {
    tally_.waiting += change;
    for (std::size_t part = 0; part < queue.footprints.size(); ++part) {
        for (const auto& [usage, amount] : queue.footprints[part].amounts) {
            usage->waiting.add(Sum{amount} * queue.shape.bundles[part].count * change, event_queue_.now());
        }
    }
    listener_.queue_changed(queue.jobs.empty());
}

void Scheduler::count_node(NodeNumber node, int change) {
    if (!loads_[node].worker) return;
    for (const auto& [name, amount] : placer_.node(node).total) {
        usage_[name].total.add(Sum{amount} * change, event_queue_.now());
    }
}

/// Waiting work can have found room only on the `freed` nodes. The shape that has waited longest goes first.
void Scheduler::fill(std::span<const NodeNumber> freed) {
    fitting_.clear();
    for (Queue* queue : backlog_) {
        if (std::ranges::any_of(freed, [&](NodeNumber node) { return may_start_on(*queue, node); })) {
            fitting_.push_back(queue);
        }
    }
    if (fitting_.empty()) return;
    std::ranges::sort(fitting_, {}, [](const Queue* queue) { return queue->jobs.front().serial; });
    for (Queue* queue : fitting_) fill_from(*queue, freed);
    std::erase_if(backlog_, [](const Queue* queue) { return queue->jobs.empty(); });
}

void Scheduler::fill_from(Queue& queue, std::span<const NodeNumber> freed) {
    for (const NodeNumber node : freed) {
        while (!queue.jobs.empty() && may_start_on(queue, node)) {
            queue.refused = !start(queue, queue.jobs.front(), queue.refused || queue.jobs.front().has_run);
            if (queue.refused) return;
            queue.jobs.pop_front();
            count_waiting(queue, -1);
        }
    }
}

bool Scheduler::may_start_on(const Queue& queue, NodeNumber node) {
    return std::ranges::any_of(queue.shape.bundles,
                               [&](const Placer::Bundles& bundles) { return placer_.fits(*bundles.shape, node); });
}

}  // namespace trimtab::tools
