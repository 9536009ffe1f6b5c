// What stands between the loop and the rig: it injects faults, and tells the checker of each side effect.
#pragma once

#include "tests/faults/faults.hpp"
#include "tests/faults/invariants.hpp"

namespace trimtab::test {

struct Environment {
    Environment(std::uint64_t seed, bool traced) : injector(seed, traced) {}

    FaultInjector injector;
    Rig rig;
    InvariantChecker checker{rig};
    std::int64_t side_effects = 0;  ///< launches, terminations, drains and commits
    bool misdirected = false;       ///< the cluster's address leads to another
    bool can_cordon = false;
};

class FaultyProvider : public Provider {
public:
    FaultyProvider(Environment& environment, FakeCloud& cloud);

    ProviderTraits configure(const std::vector<NodeType>&) override { return cloud_.traits; }
    void submit(const Operation& operation) override;
    std::vector<Result> poll() override;

    /// The replies on their way die with the process.
    void disconnect() { replies_.clear(); }
    /// Lists may go on showing it.
    void destroy(const std::string& machine_id);
    /// Whether a list may leave out a machine because it is younger than the list's lag, and that lag is over `lag`.
    bool hides_machines_beyond(Seconds lag) const;
    std::string describe() const;

private:
    std::optional<Result> answer(const Operation& operation);
    Result list(const Operation& operation);
    Result launch(Operation operation);
    Result terminate(const Operation& operation);
    bool journal_knows(const std::string& machine_id);

    Environment& environment_;
    FaultInjector& injector_;
    FakeCloud& cloud_;
    bool only_promises_;
    bool gives_addresses_;
    bool lists_head_;
    Seconds most_lag_;
    std::multimap<Seconds, Result> replies_;  ///< by when they arrive
    std::map<std::string, Result> granted_;   ///< by launch key
    std::vector<std::pair<Seconds, FakeCloud::Vm>> destroyed_;
};

class FaultyCluster : public Cluster {
public:
    explicit FaultyCluster(Environment& environment) : environment_(environment) {}

    Observation observe(Seconds timeout) override;
    void drain(const Drain& drain) override;
    void report(const Report& report, Seconds timeout) override;

    /// From now on every node names its machine, as when the user has heeded the alarm.
    void name_machines() { omissions_.clear(); }

private:
    /// What a node gives in place of its machine's id.
    struct Omission {
        std::string id;
        bool gives_type = false;
    };

    void omit_machine_id(Member& node);

    Environment& environment_;
    std::set<std::string> nodes_seen_;
    std::map<std::string, Omission> omissions_;  ///< by node
};

class FaultyJournal : public host::Journal {
public:
    explicit FaultyJournal(Environment& environment) : environment_(environment) {}

    host::StoredState load() override { return environment_.rig.journal.load(); }
    void commit(const host::StateChanges& changes) override;

private:
    Environment& environment_;
};

}  // namespace trimtab::test
