// The actors that run or wait, as the GCS last listed them.
#pragma once

#include "plugins/ray/gcs.hpp"
#include "plugins/ray/throttle.hpp"

namespace trimtab::ray {

struct Actor {
    enum class Role {
        user,
        /// Of a Serve deployment, which its class names.
        replica,
        /// Serve's, which Serve ends some time after the node's last replica.
        proxy,
        /// Ray Data's, for its bookkeeping. It stays after its job, and is made again on demand.
        helper,
    };

    std::string id;
    std::string job;
    std::string class_name;
    Role role = Role::user;
    /// Both are empty until it has a process.
    std::string node_id;
    std::string worker_id;
    /// Both are empty for a detached actor.
    std::string owner_node_id;
    std::string owner_worker_id;
    Request request;
    /// It uses a bundle's resources, which `request` leaves out.
    bool in_gang = false;
    /// Its constructor has returned.
    bool alive = false;
    bool has_restarts_left = false;
    /// When it came alive, on the GCS's clock.
    Seconds since = 0;
};

class ActorList {
public:
    using Actors = std::vector<const Actor*>;

    ActorList(Host host, Gcs& gcs) : host_(host), gcs_(gcs) {}

    // Each gives whether the GCS answered. If not, the last list stands.

    bool refresh(Deadline deadline);
    /// Only those that are being created or restarted.
    bool refresh_waiting(Deadline deadline);
    void refresh_when_due(Deadline deadline);
    /// For a time in which nobody asks.
    void forget();

    /// Whether the list is recent enough to tell what a node holds.
    bool is_current() const;
    /// Those that are being created or restarted, with a process or without, by id.
    const std::map<std::string, Actor>& waiting() const { return waiting_; }
    /// Null if it has ended.
    const Actor* find(const std::string& id) const;
    Actors on(const std::string& node_id) const;
    /// Alive or waiting.
    Actors replicas_of(const std::string& class_name) const;
    /// Whether a process of the node has created an actor that ends with it.
    bool has_owner_on(const std::string& node_id) const { return index_.owner_nodes.contains(node_id); }
    bool is_owner(const Actor& actor) const { return index_.owner_workers.contains(actor.worker_id); }
    bool has_serve_controller() const { return index_.has_serve_controller; }

private:
    struct Index {
        std::map<std::string, Actors> by_node;
        std::map<std::string, Actors> by_deployment;
        std::set<std::string> owner_nodes;
        std::set<std::string> owner_workers;
        bool has_serve_controller = false;
    };

    bool list(std::initializer_list<wire::Actor::Phase> phases, Deadline deadline);
    void build_index();

    Host host_;
    Gcs& gcs_;
    /// No actor is in both.
    std::map<std::string, Actor> alive_;
    std::map<std::string, Actor> waiting_;
    Index index_;
    std::optional<Seconds> listed_at_;
    Throttle throttle_{1, 10};
};

}  // namespace trimtab::ray
