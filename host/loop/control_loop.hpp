// Connects the reconciler to a cluster, providers and a journal. The daemon and the simulator both drive this.
#pragma once

#include <memory>

#include "host/loop/journal.hpp"
#include "host/model/planner.hpp"
#include "host/reconciling/advice.hpp"
#include "host/reconciling/snapshot_of.hpp"
#include "host/reconciling/status.hpp"
#include "host/reconciling/worker.hpp"
#include "host/reconciling/worker_event.hpp"
#include "trimtab/cluster.hpp"
#include "trimtab/provider.hpp"

namespace trimtab::host {

/// By provider name: the node types of its latest list.
using SuppliedTypes = std::map<std::string, std::vector<NodeType>, std::less<>>;

/// Another autoscaler was at work on the cluster before the loop had begun.
class RivalError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// Not thread-safe. It reads no clock and starts no thread.
class ControlLoop {
public:
    /// Gives the configured rules with the supplied node types merged in. It may throw; the last rules then stay.
    using Merge = std::function<Rules(const Rules& configured, const SuppliedTypes& supplied)>;

    /// What the pointers refer to has to outlive the loop.
    struct Parts {
        Rules rules;  ///< each node type names its provider
        Merge merge;  ///< may be empty: supplied types are then ignored
        ReconcilerSettings settings;
        AdviseFunction advise;  ///< calls Strategies; may be empty
        PlanFunction plan;      ///< calls a Planner
        Cluster* cluster = nullptr;
        std::map<std::string, Provider*> providers;
        Journal* journal = nullptr;
        std::uint64_t seed = 0;                 ///< for launch keys; a new one for each start
        std::string metrics_address;            ///< announced to the cluster; may be empty
        std::function<void(const Event&)> log;  ///< gets every event, warning and change of alarm; may be empty
        /// Gets each decision before the calls that follow from it; may be empty.
        std::function<void(const ScalingDecision&)> decided;
        std::string connector;  ///< a digest of its settings, which tells whether a new cluster is where the last was
        std::function<void(const WorkerEvent&)> worker_changed;  ///< may be empty
    };

    /// Configures the providers and loads the journal, and throws what they throw. It contacts nothing.
    explicit ControlLoop(Parts parts);
    ControlLoop(ControlLoop&&) noexcept;
    ControlLoop& operator=(ControlLoop&&) noexcept;
    ~ControlLoop();

    /// Observes, decides and acts once, and returns when its next timer is due, which may be never. Ticking sooner or
    /// later is harmless. Throws RivalError; any other std::exception becomes an alarm.
    Seconds tick(Seconds now);
    /// Returns whether to tick now. If not, it has done what little was due: the heartbeat, and the providers' lists.
    bool check(Seconds now);
    /// When to check again, unless a plugin wakes the host before then.
    Seconds next_check() const;

    /// Between ticks. If a provider or `merge` refuses the rules, this throws and the earlier ones stay.
    void set_rules(Rules rules);
    /// The same, where the way to merge changes with the configuration.
    void set_rules(Rules rules, Merge merge);
    /// The same, with these providers. If any is new or gone, the loop goes on from its journal as after a restart.
    void set_rules(Rules rules, Merge merge, std::map<std::string, Provider*> providers);
    void set_settings(const ReconcilerSettings& settings);
    /// A standing problem of the caller's, shown with the loop's own. An empty message ends it.
    void set_alarm(const std::string& subject, std::string message);

    /// Between ticks, and after the first. If the journal cannot be written, these throw, and what was asked holds in
    /// memory until it can be.
    void set_mode(Mode mode);
    void steer(WorkerId worker, WorkerAction action);
    Mode mode() const;
    /// Every provider has been heard, and none lists a worker or may yet deliver one.
    bool has_no_worker() const;

    /// Its cost grows with the number of workers.
    Status status() const;
    /// The rules in force: merged, and with what the cluster adds to each node type.
    const Rules& rules() const;
    /// The latest plan and what it was made from, both empty before the first. Valid until the next tick.
    const Snapshot& snapshot() const;
    const Plan& plan() const;
    /// Oldest first. Valid until the next tick or check.
    const std::map<WorkerId, Worker>& workers() const;
    /// Rises with each new plan.
    std::int64_t plans() const;

private:
    class Driver;
    std::unique_ptr<Driver> driver_;
};

}  // namespace trimtab::host
