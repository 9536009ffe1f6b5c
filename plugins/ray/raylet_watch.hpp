// The drivers and workers on each busy node, which only its raylet knows. No call is waited for.
#pragma once

#include <cmath>
#include <deque>
#include <span>
#include <unordered_map>

#include "plugins/ray/gcs.hpp"
#include "plugins/ray/throttle.hpp"

namespace trimtab::ray {

struct NodeProcess {
    std::string job;
    bool driver = false;
    bool owns_objects = false;
    bool owns_actors = false;
    /// For an actor, its constructor included.
    std::int64_t finished_calls = 0;
};

/// By worker id.
using NodeProcesses = std::map<std::string, NodeProcess>;

class RayletWatch {
public:
    RayletWatch(Host host, Gcs& gcs) : host_(host), gcs_(gcs) {}

    /// Lines up the nodes that are to be asked, and advances.
    void poll(const std::vector<Member>& members, Deadline deadline);
    /// Takes in the answers that have come, and asks the nodes whose turn it is.
    void advance();
    /// Has the node asked every second, for the next few.
    void follow_closely(const std::string& node_id);

    /// Null unless the raylet has answered within its last few turns.
    const NodeProcesses* processes(const std::string& node_id) const;
    /// The same, by the turns of a small cluster, which a draining node keeps in any.
    const NodeProcesses* recent_processes(const std::string& node_id) const;
    /// Null unless it has within the last few seconds.
    const NodeProcesses* fresh_processes(const std::string& node_id) const;
    /// As of the answer that `processes` gives: a row for each job and request. One in a bundle asks for nothing.
    std::span<const RunningWork> tasks(const std::string& node_id) const;
    /// Null until the GCS has given it.
    const Endpoint* endpoint(const std::string& node_id) const;

private:
    struct Raylet {
        std::optional<Endpoint> endpoint;
        std::shared_ptr<const Answer<wire::ProcessesReply>> call;
        NodeProcesses processes;
        std::vector<RunningWork> tasks;
        Seconds asked_at = -HUGE_VAL;
        Seconds answered_at = -HUGE_VAL;
        Seconds followed_until = 0;
        Seconds due_at = 0;
        /// The latest `poll` that found it alive.
        std::uint64_t seen_by = 0;
    };

    void take_answer(Raylet& raylet) const;
    void find_endpoints(Deadline deadline);
    const NodeProcesses* answer_within(const std::string& node_id, Seconds age) const;

    Host host_;
    Gcs& gcs_;
    /// By node id.
    std::unordered_map<std::string, Raylet> raylets_;
    /// The next to be asked first.
    std::deque<Raylet*> queue_;
    std::vector<Raylet*> in_flight_;
    std::uint64_t polls_ = 0;
    /// How many more may be asked now, besides those that go first.
    double allowance_ = 0;
    Seconds advanced_at_ = -HUGE_VAL;
    Seconds interval_ = 0;
    Throttle endpoint_throttle_{1};
};

}  // namespace trimtab::ray
