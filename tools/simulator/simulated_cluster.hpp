#pragma once

#include <random>

#include "tools/simulator/recorder.hpp"
#include "tools/simulator/scenario.hpp"
#include "tools/simulator/scheduler.hpp"
#include "trimtab/cluster.hpp"
#include "trimtab/provider_model.hpp"

namespace trimtab::tools {

/// A head and the workers that have joined it, which can be observed and drained as a Ray cluster can.
class SimulatedCluster : public Cluster {
public:
    /// `on_news` is called when something changes that the loop may act on: members, waiting work or a drain's answer.
    SimulatedCluster(const Scenario& scenario, Placer placer, PolicyCaller own_policy, std::uint64_t seed,
                     EventQueue& event_queue, Recorder& recorder, std::function<void()> on_news);

    Observation observe(Seconds timeout) override;
    void drain(const Drain& drain) override;
    void report(const Report& report, Seconds timeout) override;

    /// The machine's node joins at `time`.
    void boot(const Machine& machine, const NodeType& type, Seconds time);
    /// The machine is gone, whether or not it has joined.
    void halt(const std::string& machine_id);

    Scheduler& scheduler() { return scheduler_; }
    const Scheduler& scheduler() const { return scheduler_; }
    /// While the loop can do nothing for any work that waits, the length of a queue is no news.
    void set_backlog_stands(bool stands) { backlog_stands_ = stands; }
    /// No work waits that the loop could help, and no node is on its way in or out.
    bool settled() const;

private:
    /// What the placer does not know about a node.
    struct Activity {
        std::string machine_id;
        Seconds idle_since = 0;
        bool draining = false;
        bool cordoned = false;
        TypeOutcome* account = nullptr;
    };

    Scheduler::Listener listener(const Scenario& scenario);
    void cordon(NodeNumber number, bool cordoned);
    void keep_one_open(std::vector<Member>& members);
    void join(const std::string& machine_id, Node node);
    void leave(NodeNumber number);
    void fell_idle(NodeNumber number);
    Member member(NodeNumber number);

    Seconds report_period_;
    std::mt19937_64 random_;
    EventQueue& event_queue_;
    Recorder& recorder_;
    std::function<void()> on_news_;
    Placer placer_;
    Scheduler scheduler_;
    std::vector<Activity> activity_;  ///< by node number
    // By machine id.
    std::map<std::string, NodeNumber> joined_;
    std::map<std::string, Node> booting_;
    std::map<std::string, Member> dead_;  ///< shown until their machines are gone
    std::vector<DrainReply> drain_replies_;
    bool loop_expects_hosts_ = false;
    bool backlog_stands_ = false;
};

}  // namespace trimtab::tools
