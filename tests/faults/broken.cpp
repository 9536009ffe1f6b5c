#include "tests/faults/broken.hpp"

#include "tests/faults/invariants.hpp"

namespace trimtab::test {
namespace {

using Parts = host::ControlLoop::Parts;

class ProviderDecorator : public Provider {
public:
    explicit ProviderDecorator(Provider& inner) : inner_(inner) {}

    ProviderTraits configure(const std::vector<NodeType>& types) override { return inner_.configure(types); }
    void submit(const Operation& operation) override { inner_.submit(operation); }
    std::vector<Result> poll() override { return inner_.poll(); }

private:
    Provider& inner_;
};

class NewKeys : public ProviderDecorator {
public:
    using ProviderDecorator::ProviderDecorator;

    void submit(const Operation& operation) override {
        Operation changed = operation;
        if (!keys_.insert(operation.launch_key).second) changed.launch_key = std::to_string(operation.id);
        ProviderDecorator::submit(changed);
    }

private:
    std::set<std::string> keys_;
};

/// Takes each termination for done, and looks no more at its machines.
class ForgetsTerminations : public ProviderDecorator {
public:
    using ProviderDecorator::ProviderDecorator;

    void submit(const Operation& operation) override {
        if (operation.kind == Operation::Kind::terminate) calls_.insert(operation.id);
        forgotten_.insert(operation.machine_ids.begin(), operation.machine_ids.end());
        ProviderDecorator::submit(operation);
    }

    std::vector<Result> poll() override {
        std::vector<Result> results = ProviderDecorator::poll();
        for (Result& result : results) {
            if (calls_.contains(result.id)) result = {result.id};
            std::erase_if(result.machines, [&](const Machine& machine) { return forgotten_.contains(machine.id); });
        }
        return results;
    }

private:
    std::set<std::uint64_t> calls_;
    std::set<std::string> forgotten_;
};

/// Takes a node for drained without asking it.
class NoDrains : public Cluster {
public:
    explicit NoDrains(Cluster& inner) : inner_(inner) {}

    Observation observe(Seconds timeout) override {
        Observation observation = inner_.observe(timeout);
        for (Member& node : observation.members) {
            if (drained_.contains(node.id)) node.state = Member::State::dead;
        }
        return observation;
    }
    void drain(const Drain& drain) override { drained_.insert(drain.node_id); }

private:
    Cluster& inner_;
    std::set<std::string> drained_;
};

class NoUncordons : public Cluster {
public:
    explicit NoUncordons(Cluster& inner) : inner_(inner) {}

    Observation observe(Seconds timeout) override { return inner_.observe(timeout); }
    void drain(const Drain& drain) override {
        if (drain.reason != Drain::Reason::uncordon) inner_.drain(drain);
    }

private:
    Cluster& inner_;
};

template <void (*distort)(Observation&)>
class DistortedCluster : public Cluster {
public:
    explicit DistortedCluster(Cluster& inner) : inner_(inner) {}

    Observation observe(Seconds timeout) override {
        Observation observation = inner_.observe(timeout);
        distort(observation);
        return observation;
    }
    void drain(const Drain& drain) override { inner_.drain(drain); }

private:
    Cluster& inner_;
};

void one_cluster_id(Observation& observation) {
    observation.cluster_id = "any";
}

void no_nameless_nodes(Observation& observation) {
    std::erase_if(observation.members, [](const Member& node) { return node.machine_id.empty(); });
}

void no_bundles(Observation& observation) {
    for (Member& node : observation.members) node.holds_bundle = false;
}

class UnreadJournal : public host::Journal {
public:
    explicit UnreadJournal(host::Journal& inner) : inner_(inner) {}

    host::StoredState load() override { return {.cluster = inner_.load().cluster}; }
    void commit(const host::StateChanges& changes) override { inner_.commit(changes); }

private:
    host::Journal& inner_;
};

template <class Decorator, class Part>
void wrap(Part*& part, Decorators& decorators) {
    const auto decorator = std::make_shared<Decorator>(*part);
    decorators.push_back(decorator);
    part = decorator.get();
}

template <class Decorator>
void wrap_providers(Parts& parts, Decorators& decorators) {
    for (auto& [name, provider] : parts.providers) wrap<Decorator>(provider, decorators);
}

template <void (*distort)(Observation&)>
void observe_with(Parts& parts, Decorators& decorators) {
    wrap<DistortedCluster<distort>>(parts.cluster, decorators);
}

template <void (*distort)(host::Rules&, const host::Snapshot&)>
void plan_with(Parts& parts, Decorators&) {
    parts.plan = [plan = parts.plan](host::Rules rules, const host::Snapshot& snapshot) {
        distort(rules, snapshot);
        return plan(rules, snapshot);
    };
}

/// Lasts through reloads.
template <void (*distort)(host::Rules&)>
void configure_with(Parts& parts, Decorators&) {
    parts.merge = [merge = parts.merge](host::Rules rules, const host::SuppliedTypes& supplied) {
        distort(rules);
        return merge(rules, supplied);
    };
}

void no_limits(host::Rules& rules) {
    rules.limits = {};
}

void no_max_workers(host::Rules& rules) {
    rules.max_workers = unlimited;
}

void no_disturbed_nodes(host::Rules& rules) {
    rules.limits.disturbed_nodes = unlimited;
}

void all_restartable(host::Rules& rules) {
    for (NodeType& type : rules.node_types) type.restartable = true;
}

void drop_failed_types(host::Rules& rules, const host::Snapshot& snapshot) {
    for (NodeType& type : rules.node_types) {
        if (std::ranges::count(snapshot.failures, type.name, &Failure::node_type) > 0) type.max_workers = 0;
    }
}

void min_workers_only_when_buying(host::Rules& rules, const host::Snapshot& snapshot) {
    for (NodeType& type : rules.node_types) {
        if (std::ranges::count(snapshot.nodes, type.name, &host::Node::type) > 0) type.min_workers = 0;
    }
}

}  // namespace

const std::vector<Flaw>& flaws() {
    static const std::vector<Flaw> all{
        {"repeats a launch with a new key", invariant::launched_once, wrap_providers<NewKeys>},
        {"ignores the journal", invariant::launched_once,
         [](Parts& parts, Decorators& decorators) { wrap<UnreadJournal>(parts.journal, decorators); }},
        {"ignores the settling time", invariant::launched_once,
         [](Parts& parts, Decorators&) { parts.settings.list_settle = 0; }},
        {"terminates without draining", invariant::busy_nodes_stay,
         [](Parts& parts, Decorators& decorators) { wrap<NoDrains>(parts.cluster, decorators); }},
        {"takes any cluster for its own", invariant::busy_nodes_stay, observe_with<one_cluster_id>},
        {"overlooks nodes with no machine id", invariant::busy_nodes_stay, observe_with<no_nameless_nodes>},
        {"drains a bundle's node", invariant::gangs_not_drained, observe_with<no_bundles>},
        {"forgets a failed termination", invariant::no_leak, wrap_providers<ForgetsTerminations>},
        {"ignores [limits]", invariant::limits, configure_with<no_limits>},
        {"ignores max_workers", invariant::max_workers, configure_with<no_max_workers>},
        {"never retries a type that failed", invariant::served, plan_with<drop_failed_types>},
        {"removes what min_workers bought", invariant::quiet, plan_with<min_workers_only_when_buying>},
        {"takes every type for restartable", invariant::not_cut_off, configure_with<all_restartable>, true},
        {"ignores limits.disturbed_nodes", invariant::disturbed_nodes, configure_with<no_disturbed_nodes>, true},
        {"never lifts a cordon", invariant::cordons_lifted,
         [](Parts& parts, Decorators& decorators) { wrap<NoUncordons>(parts.cluster, decorators); }, true},
    };
    return all;
}

}  // namespace trimtab::test
