// Write a cluster connector: derive from Cluster and name the class in TRIMTAB_CLUSTER. abi/cluster.h has the rules.
#pragma once

#include "trimtab/cluster_model.hpp"
#include "trimtab/detail/marshal_cluster.hpp"
#include "trimtab/plugin.hpp"

namespace trimtab {

class Cluster : public detail::Interface {
public:
    /// Changes nothing in the cluster. Throws Unavailable if it does not answer in time.
    virtual Observation observe(Seconds timeout) = 0;
    /// Returns at once; the reply goes into a later observation.
    virtual void drain(const Drain& drain) = 0;
    virtual void report(const Report& /*report*/, Seconds /*timeout*/) {}
    /// The type with the labels and resources that the cluster adds to its nodes.
    virtual NodeType predict(NodeType node_type) { return node_type; }
    /// The secret that guards the cluster; empty if none does. Contacts nothing.
    virtual std::string token() { return {}; }
    /// How the next observation would differ from the last, found out more cheaply than by making it.
    virtual Difference check(Seconds /*timeout*/) { return Difference::nodes; }
    /// What the host calls. A connector that keeps its members can override it, to spare a large cluster their copy.
    virtual void lend_observation(Seconds timeout, const std::function<void(const Observation&)>& use) {
        use(observe(timeout));
    }
};

namespace detail {

struct ClusterBinding {
    using Base = Cluster;

    static Cluster& self(void* instance) { return *static_cast<Cluster*>(instance); }

    static trimtab_status observe(void* instance, const trimtab_observe_call* call,
                                  const trimtab_error* error) noexcept {
        return guarded(error, [&] {
            self(instance).lend_observation(call->timeout, [&](const Observation& observation) {
                Arena arena;
                call->deliver(call->context, lend(arena, observation));
            });
        });
    }

    static trimtab_status drain(void* instance, const trimtab_drain* drain, const trimtab_error* error) noexcept {
        return guarded(error, [&] { self(instance).drain(copy(drain)); });
    }

    static trimtab_status report(void* instance, const trimtab_report* report, const trimtab_error* error) noexcept {
        return guarded(error, [&] { self(instance).report(copy(report), report->timeout); });
    }

    static trimtab_status predict(void* instance, const trimtab_predict_call* call,
                                  const trimtab_error* error) noexcept {
        return guarded(error, [&] {
            Arena arena;
            call->deliver(call->context, lend(arena, self(instance).predict(copy(call->node_type))));
        });
    }

    static trimtab_status token(void* instance, const trimtab_token_call* call, const trimtab_error* error) noexcept {
        return guarded(error, [&] {
            const std::string secret = self(instance).token();
            const trimtab_str lent = lend(secret);
            call->deliver(call->context, &lent);
        });
    }

    static trimtab_status check(void* instance, const trimtab_check_call* call, const trimtab_error* error) noexcept {
        return guarded(error,
                       [&] { *call->difference = static_cast<std::uint32_t>(self(instance).check(call->timeout)); });
    }

    static constexpr std::string_view id = TRIMTAB_CLUSTER_TABLE;
    static constexpr trimtab_cluster table{TRIMTAB_CLUSTER_SIZE, 0, observe, drain, report, predict, token, check};
};

}  // namespace detail
}  // namespace trimtab

#define TRIMTAB_CLUSTER(Plugin, name, description) \
    TRIMTAB_DETAIL_EXPORT(ClusterBinding, "cluster", Plugin, name, description)
