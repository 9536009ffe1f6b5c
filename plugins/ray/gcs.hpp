// The connection to the GCS. Its calls throw Unavailable, except for the optional ones.
#pragma once

#include <grpcpp/support/status.h>

#include <chrono>
#include <memory>
#include <set>

#include "plugins/ray/access.hpp"
#include "plugins/ray/status_reply.hpp"
#include "trimtab/cluster_model.hpp"

namespace trimtab::ray {

using Deadline = std::chrono::system_clock::time_point;

Deadline deadline_in(Seconds timeout);

/// The GCS at this address now serves another cluster.
class ClusterReplaced : public Unavailable {
public:
    using Unavailable::Unavailable;
};

/// An entry of the GCS's key-value store.
struct Key {
    std::string_view space;
    std::string_view name;

    auto operator<=>(const Key&) const = default;
};

inline constexpr Key metrics_address_key{"", "AutoscalerMetricsAddress"};

/// A live actor or a running task.
struct Work {
    std::string node_id;
    /// Of its class or function.
    std::string name;
    bool holds_gpu = false;
};

/// The outcome of a call to a raylet, filled in by `Gcs::finish_raylet_calls`.
template <class Reply>
struct Answer {
    bool ended = false;
    /// Empty if the call failed.
    std::optional<Reply> reply;
};

class Gcs {
public:
    /// Contacts nothing.
    explicit Gcs(Access access);
    ~Gcs();

    const Access& access() const { return access_; }
    const std::string& token() const { return token_; }
    bool connected() const { return connected_; }

    /// Reads the credentials again and opens a new channel, which any failed call ends. Gives the cluster's id.
    const std::string& connect(Deadline deadline);

    /// The state together with the report that the GCS holds.
    StatusReply status(Deadline deadline);
    std::optional<std::string> get(Key key, Deadline deadline);

    void put(Key key, const std::string& value, Deadline deadline);
    void erase(Key key, Deadline deadline);
    void report(wire::Report report, Deadline deadline);

    // The optional calls, which not every release has. One that fails gives nothing, and the connection stays.

    /// JSON: what the head was given as its system configuration, which leaves out environment variables.
    std::optional<std::string> system_config(Deadline deadline);
    std::optional<std::vector<wire::Actor>> actors(wire::Actor::Phase phase, Deadline deadline);
    /// Ends the actor's process once its calls have, or after a few seconds. Ray restarts it if it may.
    bool kill_actor(const std::string& actor_id, Deadline deadline);
    std::optional<std::vector<Work>> actors(Deadline deadline);
    std::optional<std::vector<Work>> tasks(Deadline deadline);
    std::optional<bool> has_actor(Key name, Deadline deadline);
    /// Where each live node listens, by its id.
    std::optional<std::map<std::string, Endpoint>> raylets(Deadline deadline);
    /// Gives whether the GCS took it.
    bool report(wire::ClusterConfig config, Deadline deadline);
    void print_on_drivers(const std::vector<std::string>& lines, const std::string& head_address, Deadline deadline);

    /// Returns at once. A call that fails comes back as a refusal. `next` is sent once Ray has accepted `drain`.
    void start_drain(const std::string& node_id, const wire::DrainCall& drain,
                     std::optional<wire::DrainCall> next = std::nullopt);
    std::vector<DrainReply> finished_drains();

    // Raylets take the GCS's credentials. These calls return at once.

    std::shared_ptr<const Answer<wire::ProcessesReply>> list_processes(const Endpoint& raylet);
    std::shared_ptr<const Answer<wire::Empty>> resize(const Endpoint& raylet, const wire::ResizeCall& call);
    /// Waits until none is in flight, or until `deadline`.
    void finish_raylet_calls(Deadline deadline);

private:
    struct Call;
    struct Transport;

    void send_drains();
    template <class Reply>
    grpc::Status exchange(const std::string& method, const google::protobuf::MessageLite& request, Reply& reply,
                          Deadline deadline);
    /// Only for a call that may be repeated.
    template <class Reply>
    Reply invoke(const std::string& method, const google::protobuf::MessageLite& request, Deadline deadline);
    template <class Reply>
    std::optional<Reply> try_invoke(const std::string& method, const google::protobuf::MessageLite& request,
                                    Deadline deadline);
    template <class Reply>
    std::shared_ptr<const Answer<Reply>> ask_raylet(const Endpoint& raylet, const char* method,
                                                    const google::protobuf::MessageLite& request);
    void require(const wire::Outcome& outcome, const std::string& action) const;
    std::map<std::string, std::string> metadata() const;
    std::string title() const;

    Access access_;
    std::string token_;
    std::string cluster_id_;
    bool connected_ = false;
    /// The methods that this GCS has said it does not have.
    std::set<std::string> unimplemented_;
    std::unique_ptr<Transport> transport_;
};

}  // namespace trimtab::ray
