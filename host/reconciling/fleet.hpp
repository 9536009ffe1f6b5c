#pragma once

#include <array>
#include <unordered_map>
#include <unordered_set>

#include "host/reconciling/ledger.hpp"
#include "trimtab/provider_model.hpp"

namespace trimtab::host {

/// A stored worker, and what can be found out again after a restart.
struct Worker : WorkerRecord {
    WorkerId id = 0;
    std::string node_id;
    std::string address;
    Purpose purpose;

    bool unwanted = false;     ///< removed while its launch was open
    bool refused = false;      ///< its only launch call ended in a failure
    bool forced = false;       ///< it goes even if its node is alive
    bool interrupted = false;  ///< the cloud has given notice
    bool in_call = false;      ///< a termination is under way
    bool found_idle = false;   ///< its node agreed to drain because it had no work
    bool overdue = false;      ///< its long drain has been reported
    bool throttled = false;    ///< the provider has put off its termination
    /// Since when the cluster has not shown its node.
    std::optional<Seconds> unseen_since;
    /// The kind of the latest drain that it was sent.
    std::optional<Drain::Reason> asked_to_drain;
    /// Since when every plan has wanted it gone.
    std::optional<Seconds> condemned_since;

    std::uint64_t first_telling_list = 0;  ///< earlier calls cannot know of its latest change of state
    std::uint64_t last_listed_by = 0;
    std::optional<Seconds> unlisted_since;
    std::int64_t failed_terminations = 0;
    Seconds next_attempt = 0;  ///< of the drain or termination that its state calls for

    /// Its live node, during a step in which the cluster answered.
    Member* member = nullptr;
    bool shown_dead = false;
    bool had_live_node = false;  ///< in the latest such step

    Node::State shown_as() const { return unwanted ? Node::State::draining : planned_as(state); }
};

/// Every worker. States change only through `fire`.
class Fleet {
public:
    Fleet(Ledger& ledger, const StoredState& stored);

    /// Oldest first. Workers that are gone stay until `sweep`.
    std::map<WorkerId, Worker>& all() { return workers_; }
    const std::map<WorkerId, Worker>& all() const { return workers_; }
    /// State by state, oldest first; those of one provider if it is named.
    std::vector<Worker*> in(std::initializer_list<WorkerState> states, std::string_view provider = {});
    /// The workers that have been asked for and have no machine yet.
    std::vector<Worker*> awaited(std::string_view provider = {});
    std::int64_t count(WorkerState state) const { return std::ssize(by_state_[static_cast<std::size_t>(state)]); }
    Worker* find(WorkerId id);
    Worker* with_machine(const std::string& machine_id);
    /// Every host of its slice, or itself alone.
    std::vector<Worker*> slice_of(Worker& worker);

    /// Queues one slice or single host, with a purpose for each host. The first is the leader.
    void queue(const NodeType& type, std::vector<Purpose> purposes);
    /// Gives a machine that is new to us to the awaited worker that it is for, or else adopts it.
    /// `launch_key` is that of the launch whose reply it came in, if any.
    Worker& receive(const std::string& provider, Machine machine, const std::string& launch_key);
    /// The machine is the cluster's head, so it is never a worker.
    void disown(const std::string& machine_id);
    bool is_head(const std::string& machine_id) const { return heads_.contains(machine_id); }
    /// Whether the machine was a worker's until lately.
    bool buried(const std::string& machine_id) const { return buried_.contains(machine_id); }

    /// Returns whether the state changed.
    bool fire(Worker& worker, Trigger trigger);
    /// The same, for a trigger that takes a worker out of service, with an event that says why.
    void dismiss(Worker& worker, Trigger trigger, std::string_view reason);
    /// Records a failure of the worker's type.
    void blame(const Worker& worker, const Failure& failure);
    /// Drops the worker, and leaves its machine alone.
    void forget(Worker& worker);
    /// Removes what is left of each slice that has lost a host.
    void complete_removals();
    void sweep();

    /// Rises with every change.
    std::int64_t revision() const { return revision_; }

private:
    Worker& add(WorkerId id, WorkerRecord record);
    Worker* claimant(const std::string& provider, const Machine& machine, const std::string& launch_key);
    Worker& adopt(const std::string& provider, const Machine& machine);
    void name_slice(Worker& worker, const std::string& group);
    void enter(Worker& worker, WorkerState state);
    void save(const Worker& worker);
    std::set<WorkerId>& ids_in(WorkerState state) { return by_state_[static_cast<std::size_t>(state)]; }

    Ledger& ledger_;
    std::map<WorkerId, Worker> workers_;
    WorkerId next_id_ = 1;
    std::int64_t revision_ = 0;
    std::array<std::set<WorkerId>, static_cast<std::size_t>(WorkerState::gone) + 1> by_state_;
    std::unordered_map<std::string, Worker*> by_machine_;
    std::map<std::string, std::set<WorkerId>> by_group_;
    std::set<std::string> slices_to_check_;
    std::unordered_set<std::string> heads_;
    std::unordered_map<std::string, Seconds> buried_;
};

}  // namespace trimtab::host
