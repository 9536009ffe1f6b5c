// A small cluster and cloud on a virtual clock, for the real loop, planner and default plugins. Link to `test_rig`.
#pragma once

#include <utility>

#include "host/loop/control_loop.hpp"

namespace trimtab::test {

bool busy(const Member& node);
void finish_work(Member& node);
Resources cpus(Amount count);
NodeType type_with(std::string name, Resources resources, double price = 1);

class FakeCloud : public Provider {
public:
    struct Vm : Machine {
        Resources size;
        Seconds born = 0;
    };

    FakeCloud(std::string name, const Seconds& now) : name_(std::move(name)), now_(now) {}

    ProviderTraits configure(const std::vector<NodeType>&) override { return traits; }
    void submit(const Operation& operation) override;
    std::vector<Result> poll() override { return std::exchange(results, {}); }
    void cancel(std::uint64_t) override { ++cancels; }

    /// What a sound cloud would do.
    Result perform(const Operation& operation);
    /// Performs and answers the calls that `hold` has kept.
    void release();
    std::vector<Operation> calls(Operation::Kind kind) const;
    Vm& create(const NodeType& type, const std::string& key = "");

    /// Answers a call in place of `perform`; nothing means no answer.
    using Handler = std::function<std::optional<Result>(const Operation&)>;
    Handler hold();
    static Handler fail(FailureKind kind);
    std::map<Operation::Kind, Handler> on;

    ProviderTraits traits{.consistent_list = true};
    Seconds list_lag = 0;
    std::optional<std::vector<NodeType>> supplied;
    std::map<std::string, Vm> vms;
    std::vector<Result> results;
    int created = 0;
    int cancels = 0;
    std::function<void(const std::string& machine_id)> on_termination;

private:
    std::string name_;
    const Seconds& now_;
    std::vector<Operation> calls_;
    std::vector<Operation> held_;
    std::map<std::string, std::vector<Machine>> by_key_;
};

class FakeCluster : public Cluster {
public:
    Observation observe(Seconds timeout) override;
    Difference check(Seconds timeout) override;
    void drain(const Drain& drain) override;
    void report(const Report& report, Seconds) override { reports.push_back(report); }
    NodeType predict(NodeType type) override;

    /// The live node on the machine; null if there is none.
    Member* node_on(const std::string& machine_id);

    Observation state{.cluster_id = "first", .report_period = 1, .join = {"head:1", {}, {{"TOKEN", "secret"}}}};
    /// What it shows in place of the truth, which `state` is. May be empty.
    std::function<void(Observation&)> distort;
    bool reachable = true;
    bool lets_us_in = true;
    bool answers_drains = true;
    bool refuses_idle_drains = false;
    bool drained_nodes_leave = true;
    bool times_draining_nodes = true;  ///< Ray does not
    std::vector<Drain> drains;
    std::vector<Report> reports;

private:
    Observation shown() const;

    bool checked_ = false;
    Observation last_;  ///< without times
};

class FlakyJournal : public host::MemoryJournal {
public:
    void commit(const host::StateChanges& changes) override;

    bool broken = false;
    int commits = 0;
};

/// Ends a tick as `kill -9` would: it is no std::exception, so nothing catches it on the way.
struct Crash {};

class Rig {
public:
    Rig();
    Rig(const Rig&) = delete;
    Rig& operator=(const Rig&) = delete;

    /// For a new loop, with the journal as it is.
    host::ControlLoop::Parts parts();
    /// Lets one step pass: machines join, work starts and drained nodes leave.
    void advance();
    /// Tasks start on any node with room, and run until `finish_tasks`.
    void want(Resources resources, std::int64_t count);
    void finish_tasks();

    Seconds now = 1'000'000;
    Seconds step = 0.25;
    Seconds boot_time = 3;
    bool tasks_start = true;
    host::Rules rules;
    host::ReconcilerSettings settings;
    FakeCluster cluster;
    FakeCloud cloud{"cloud", now};
    FakeCloud other{"other", now};
    FlakyJournal journal;
    host::AdviseFunction advise;  ///< may be empty
    host::PlanFunction plan;
    std::function<void(const host::ScalingDecision&)> decided;
    std::function<void(Member&, const Request&)> on_start;  ///< of work that is no bundle; may be empty
    std::optional<host::ControlLoop> loop;
    std::vector<std::string> log;
    std::set<std::string> joined;  ///< machines that have started their node
    int busy_terminations = 0;

private:
    void start_tasks(Member& node);
    bool start_gang(const Gang& gang);

    std::uint64_t starts_ = 0;
    int nodes_ = 0;
};

}  // namespace trimtab::test
