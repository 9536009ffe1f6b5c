#pragma once

#include <deque>
#include <set>

#include "planner/placement/placer.hpp"
#include "tools/simulator/cluster_model.hpp"
#include "tools/simulator/usage.hpp"
#include "tools/simulator/workload.hpp"

namespace trimtab::tools {

/// Runs simulated work. What waits is queued by shape, so no step looks at each task.
class Scheduler {
public:
    struct TaskId {
        std::uint32_t workload = 0;
        std::int64_t number = 0;
    };

    struct Listener {
        // A gang counts on its first node.
        std::function<void(TaskId, NodeNumber)> started;
        std::function<void(TaskId, NodeNumber, bool done)> stopped;
        std::function<void(NodeNumber)> fell_idle;
        std::function<void(bool opened_or_closed)> queue_changed;  ///< if false, only its length has
    };

    /// A task, an actor and a gang each count as one.
    struct Tally {
        std::int64_t submitted = 0;
        std::int64_t waiting = 0;
        std::int64_t running = 0;
        std::int64_t endless = 0;  ///< of those running: actors with no duration
        std::int64_t completed = 0;
        std::int64_t restarted = 0;
        std::int64_t hopeless = 0;  ///< of those unfinished: lost `hopeless_losses` times with nothing to show for it
        Seconds last_result = 0;    ///< when work last arrived or finished
        Seconds lost_work = 0;    ///< how long tasks and gangs had run when they lost a node, and the time of restarts
        Seconds last_change = 0;  ///< when work last arrived, started, finished or was lost
    };

    /// The loop is shown no more waiting gangs of one shape.
    static constexpr std::size_t max_gangs_shown = 1000;
    static constexpr std::uint32_t hopeless_losses = 100;

    /// The placer comes with Ray's policy. `own_policy` places the workloads that ask for that.
    Scheduler(ClusterModel model, std::vector<Treatment> treatments, EventQueue& event_queue, Placer& placer,
              PolicyCaller own_policy, Listener listener);

    /// Work of one `workload` shares a cold start on each node.
    void submit(const Arrival& arrival, std::uint32_t workload);
    /// It takes waiting work at once: Ray does not wait to see what else joins.
    NodeNumber add(Node node);
    /// Its work waits again.
    void remove(NodeNumber node);
    /// Its restartable actors wait again. The node must take no new work.
    void move_actors(NodeNumber node);
    /// It takes work again, after a cordon.
    void resume(NodeNumber node);

    std::int64_t running_on(NodeNumber node) const { return std::ssize(loads_[node].runs); }
    const Tally& tally() const { return tally_; }
    const Usage& usage() const { return usage_; }
    /// Adds the waiting work of which news has come.
    void show_waiting(Observation& observation) const;
    /// Adds what Ray tells of a node's work: its actors, and whether it holds a bundle. Of tasks it tells nothing.
    void show_running(NodeNumber node, Member& member) const;
    /// How long each arrival waited for its first start, or has waited so far.
    std::vector<Seconds> waits() const;

private:
    struct Job {
        Seconds submitted = 0;
        Seconds duration = 0;
        std::uint32_t serial = 0;
        std::uint32_t workload = 0;
        std::uint32_t number = 0;
        std::uint32_t losses = 0;  ///< that brought it no nearer its end
        bool has_run = false;
    };

    /// What one bundle takes.
    struct Footprint {
        Amount cpus = 0;
        std::vector<std::pair<ResourceUsage*, Amount>> amounts;
    };

    /// It lasts while any work of its shape waits or runs.
    struct Queue {
        std::shared_ptr<const Work> work;
        Placer::GangShape shape;            ///< a task or an actor is one bundle
        std::vector<Footprint> footprints;  ///< as `shape.bundles`
        std::deque<Job> jobs;
        std::int64_t unfinished = 0;
        Seconds news_due = 0;  ///< of the latest job to join it
        bool refused = false;  ///< the policy has been asked about the first job before
    };

    struct Run {
        Queue* queue = nullptr;  ///< null once it has ended or been lost
        Job job;
        GangDecision seats;
        Seconds begins = 0;  ///< after any cold start
        Seconds ends = 0;    ///< at the present slowdown
        Seconds alarm = 0;   ///< when it is next looked at
        double slowdown = 1;
    };

    struct Load {
        bool worker = false;  ///< it is not the head, and has not left
        Amount cpus = 0;
        Amount cpus_used = 0;
        std::set<std::size_t> runs;
        std::int64_t lasting_runs = 0;             ///< actors and bundles
        std::map<std::uint32_t, Seconds> warm_at;  ///< by workload
    };

    struct ByValue {
        bool operator()(const Work* left, const Work* right) const;
    };

    // scheduler.cpp: what waits
    Queue& queue_for(const std::shared_ptr<const Work>& work);
    void hold(Queue& queue);
    void count_waiting(const Queue& queue, int change);
    void count_node(NodeNumber node, int change);
    void refill_soon();
    void fill(std::span<const NodeNumber> freed);
    void fill_from(Queue& queue, std::span<const NodeNumber> freed);
    bool may_start_on(const Queue& queue, NodeNumber node);

    // scheduler_runs.cpp: what runs
    bool start(Queue& queue, Job job, bool repeat);
    void choose_policy(const Job& job);
    Seconds warm_up(const Run& run);
    void count_running(std::size_t slot, int change);
    void retime_around(const Run& run);
    void retime(std::size_t slot);
    void set_alarm(std::size_t slot);
    void check(std::size_t slot);
    void finish(std::size_t slot);
    void lose(std::size_t slot);
    Queue& stop(std::size_t slot, bool done);
    void release(std::size_t slot, Queue& queue);

    ClusterModel model_;
    std::vector<Treatment> treatments_;  ///< by workload
    EventQueue& event_queue_;
    Placer& placer_;
    PolicyCaller other_policy_;  ///< the one that the placer does not have now
    bool placer_has_own_policy_ = false;
    Listener listener_;
    std::map<const Work*, Queue, ByValue> queues_;
    std::vector<Queue*> backlog_;  ///< the queues that are not empty
    std::vector<Queue*> fitting_;
    std::vector<Run> runs_;
    std::vector<std::size_t> free_slots_;
    std::vector<Load> loads_;  ///< by node number
    std::vector<NodeNumber> freed_;
    bool refill_due_ = false;
    std::vector<Seconds> waits_;
    Tally tally_;
    Usage usage_;
};

}  // namespace trimtab::tools
