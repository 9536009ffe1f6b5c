#pragma once

#include <deque>

#include "host/placement/placer.hpp"
#include "host/simulation/agenda.hpp"

namespace trimtab::host {

/// Runs simulated tasks. Those that wait are queued by shape, so no step looks at each of them.
class Scheduler {
public:
    struct Listener {
        std::function<void(NodeNumber)> started;
        std::function<void(NodeNumber)> finished;
        std::function<void()> queues_changed;
    };

    struct Tally {
        std::int64_t submitted = 0;
        std::int64_t waiting = 0;
        std::int64_t running = 0;
        std::int64_t completed = 0;
        std::int64_t restarted = 0;
        Seconds last_change = Agenda::start;  ///< when a task last arrived, finished or was lost
    };

    Scheduler(Agenda& agenda, Placer& placer, Listener listener);

    /// The request's address stands for it, so it must stay put.
    void submit(const Request& request, Seconds duration);
    /// The node has joined. All that join at one instant are offered together, so that the policy has a choice.
    void offer(NodeNumber node);
    /// The node has been removed from the placer. Its tasks start again from the beginning.
    void restart_tasks_of(NodeNumber node);

    const Tally& tally() const { return tally_; }
    std::vector<Demand> demand() const;
    /// How long each task waited for its first start, or has waited so far.
    std::vector<Seconds> waits() const;

private:
    struct Task {
        Seconds submitted = 0;
        Seconds duration = 0;
        bool has_run = false;
    };

    struct Queue {
        Placer::ShapeRef shape;
        std::deque<Task> tasks;
        bool refused = false;  ///< the policy has been asked about the first task before
    };

    struct Run {
        Queue* queue = nullptr;  ///< null once it has ended or been lost
        Task task;
        Decision decision;
    };

    Queue& queue_for(const Request& request);
    void hold(Queue& queue);
    bool start(Queue& queue, const Task& task, bool repeat);
    void finish(std::size_t slot);
    void fill(std::span<const NodeNumber> freed);
    void fill_from(Queue& queue, std::span<const NodeNumber> freed);

    Agenda& agenda_;
    Placer& placer_;
    Listener listener_;
    std::map<Request, Queue> queues_;
    std::unordered_map<const Request*, Queue*> queue_by_address_;
    std::vector<Queue*> backlog_;  ///< the queues that are not empty
    std::vector<Queue*> fitting_;
    std::vector<Run> runs_;
    std::vector<std::size_t> free_slots_;
    std::vector<NodeNumber> joined_;
    std::vector<Seconds> waits_;
    Tally tally_;
};

}  // namespace trimtab::host
