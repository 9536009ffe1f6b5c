// What runs on a node, what else would be lost with it, and which of its actors can be restarted elsewhere.
#pragma once

#include "plugins/ray/actors.hpp"
#include "plugins/ray/node_types.hpp"
#include "plugins/ray/raylet_watch.hpp"
#include "plugins/ray/restart_permission.hpp"

namespace trimtab::ray {

/// A node that is being emptied.
struct Move {
    /// An actor that has been told to end, and is not yet up elsewhere.
    struct Restart {
        Actor actor;
        Seconds began = 0;
        /// For a replica: the ids of its deployment's, its own included. Any other is its successor.
        std::set<std::string> replicas;
    };

    /// Still to be sent to Ray.
    std::optional<Drain> drain;
    std::optional<Restart> restart;
};

/// By node id.
using Moves = std::map<std::string, Move>;

class WorkList {
public:
    WorkList(Host host, const ActorList& actors, const RayletWatch& raylets, const RestartPermission& permission,
             const NodeTypes& types)
        : host_(host), actors_(actors), raylets_(raylets), permission_(permission), types_(types) {}

    /// Adds to its `work`, and sets `holds_actor`.
    void add_to(Member& node, const std::vector<Member>& members, const Moves& moves) const;
    /// Whether the user allows it, and Ray or Serve would bring the actor back on another node.
    bool is_restartable(const Actor& actor, const Member& node, const std::vector<Member>& members,
                        const Moves& moves) const;
    /// The drivers and owners. Ray does not wait for them before it ends a draining node.
    std::vector<RunningWork> unprotected(const Member& node) const;

private:
    void add_tasks(Member& node) const;
    bool has_other_replica(const Actor& replica, const Moves& moves) const;

    Host host_;
    const ActorList& actors_;
    const RayletWatch& raylets_;
    const RestartPermission& permission_;
    const NodeTypes& types_;
};

}  // namespace trimtab::ray
