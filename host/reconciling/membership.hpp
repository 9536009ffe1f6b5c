#pragma once

#include <utility>

#include "host/reconciling/demand_watch.hpp"
#include "host/reconciling/fleet.hpp"

namespace trimtab::host {

/// Keeps the fleet in step with the cluster's nodes.
class Membership {
public:
    Membership(ReconcilerContext& context, Fleet& fleet, DemandWatch& demand)
        : context_(context), fleet_(fleet), demand_(demand) {}

    /// Points each worker at its node, and moves it on if that has joined, begun to drain or left.
    void match(Observation& observation);
    /// The observation is about to go.
    void release();
    /// There is a new cluster.
    void void_node_ids();
    /// The cluster has been out of sight, so there is no telling when the hosts that were on their way joined.
    void resume_after_outage() { watched_since_ = context_.now; }

    /// The live nodes that are no worker's.
    const std::vector<Member*>& unmanaged() const { return unmanaged_; }
    /// Whether a node has shown up since the last call.
    bool take_arrival() { return std::exchange(arrival_, false); }

private:
    void take_replies(const std::vector<DrainReply>& replies);
    void follow(Worker& worker);
    /// A node can join before the provider has named its machine. It must not count twice meanwhile.
    void presume_owners();

    ReconcilerContext& context_;
    Fleet& fleet_;
    DemandWatch& demand_;
    std::vector<Member*> unmanaged_;
    std::map<std::string, WorkerId> unmanaged_seen_;  ///< by node: the newest worker when it was first seen
    bool arrival_ = false;
    Seconds watched_since_ = 0;
};

}  // namespace trimtab::host
