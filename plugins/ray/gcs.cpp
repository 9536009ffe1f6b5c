#include "plugins/ray/gcs.hpp"

#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <absl/synchronization/mutex.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <deque>
#include <functional>
#include <list>

#include "plugins/ray/call_failure.hpp"
#include "plugins/ray/plain_connection.hpp"

namespace trimtab::ray {
namespace {

constexpr int message_limit = 512 << 20;
constexpr int not_found_code = 17;
constexpr int log_channel = 8;
constexpr int live_node_state = 0;
constexpr Seconds drain_timeout = 30;
/// Each call in flight takes some 20 kB.
constexpr std::size_t most_drains_in_flight = 1000;
constexpr Seconds optional_timeout = 3;
constexpr Seconds raylet_timeout = 10;

std::string autoscaler_method(const char* name) {
    return std::string("/ray.rpc.autoscaler.AutoscalerStateService/") + name;
}

std::string store_method(const char* name) {
    return std::string("/ray.rpc.InternalKVGcsService/") + name;
}

std::shared_ptr<grpc::ChannelCredentials> read_credentials(const Access& access) {
    const auto& tls = access.tls();
    return tls ? grpc::SslCredentials({.pem_root_certs = read_credential(tls->authority),
                                       .pem_private_key = read_credential(tls->key),
                                       .pem_cert_chain = read_credential(tls->certificate)})
               : grpc::InsecureChannelCredentials();
}

std::shared_ptr<grpc::Channel> open_channel(const Endpoint& endpoint,
                                            const std::shared_ptr<grpc::ChannelCredentials>& credentials) {
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(message_limit);
    arguments.SetMaxSendMessageSize(message_limit);
    arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
    // A shared connection would bring along gRPC's reconnection back-off, which grows to two minutes.
    arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
    // Each call to a raylet opens a channel, so it should have no more layers than it needs.
    arguments.SetInt(GRPC_ARG_MINIMAL_STACK, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_DEADLINE_CHECKS, 1);
    arguments.SetInt(GRPC_ARG_ENABLE_CHANNELZ, 0);
    return grpc::CreateCustomChannel("dns:///" + endpoint.text(), credentials, arguments);
}

/// From a form such as `ipv6:%5B::1%5D:6379`.
std::optional<Endpoint> endpoint_of(const std::string& peer) {
    return Endpoint::parse(absl::StrReplaceAll(peer.substr(peer.find(':') + 1), {{"%5B", "["}, {"%5D", "]"}}));
}

bool decode(const std::string& bytes, google::protobuf::MessageLite& message) {
    return message.ParseFromString(bytes);
}

bool decode(std::string bytes, StatusReply& status) {
    std::optional<StatusReply> read = StatusReply::read(std::move(bytes));
    if (read) status = std::move(*read);
    return read.has_value();
}

wire::KeyCall key_call(Key key) {
    wire::KeyCall call;
    call.set_space(std::string(key.space));
    call.set_key(std::string(key.name));
    return call;
}

Work work_at(const wire::Place& place, const std::string& name,
             const google::protobuf::RepeatedPtrField<wire::Quantity>& resources) {
    const auto is_gpu = [](const wire::Quantity& asked) { return asked.name() == "GPU" && asked.amount() > 0; };
    return {absl::BytesToHexString(place.node_id()), name, std::ranges::any_of(resources, is_gpu)};
}

}  // namespace

Deadline deadline_in(Seconds timeout) {
    const std::chrono::duration<Seconds> bounded(std::clamp(timeout, 0.0, 86400.0));
    return std::chrono::system_clock::now() + std::chrono::duration_cast<Deadline::duration>(bounded);
}

struct DrainOrder {
    std::string node_id;
    wire::DrainCall call;
    std::optional<wire::DrainCall> next;
    bool already_accepted = false;
};

/// One call in flight. It comes out of its queue tagged with its own address.
struct Gcs::Call {
    void start(const Gcs& gcs, const std::string& method, const google::protobuf::MessageLite& request,
               Deadline deadline, grpc::CompletionQueue& queue);

    template <class Message>
    bool read(Message& message) {
        std::vector<grpc::Slice> slices;
        const bool received = status.ok() && reply.Dump(&slices).ok();
        std::string bytes;
        bytes.reserve(reply.Length());
        for (const grpc::Slice& slice : slices)
            bytes.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
        if (status.ok() && !(received && decode(std::move(bytes), message))) {
            status = grpc::Status(grpc::StatusCode::INTERNAL, "its reply cannot be decoded");
        }
        return status.ok();
    }

    /// Null for the GCS's.
    std::shared_ptr<grpc::Channel> channel;
    grpc::ClientContext context;
    std::unique_ptr<grpc::GenericClientAsyncResponseReader> reader;
    grpc::ByteBuffer reply;
    grpc::Status status;
    DrainOrder drain;
    std::list<Call>::iterator place;
    std::function<void()> on_end;
};

struct Gcs::Transport {
    Transport() = default;
    Transport(const Transport&) = delete;
    Transport& operator=(const Transport&) = delete;
    ~Transport() {
        cancel(drains, drain_queue);
        cancel(raylet_calls, raylet_queue);
    }

    static void cancel(std::list<Call>& calls, grpc::CompletionQueue& their_queue) {
        for (Call& call : calls) call.context.TryCancel();
        their_queue.Shutdown();
        void* tag = nullptr;
        for (bool ok = false; their_queue.Next(&tag, &ok);) {
        }
    }

    std::shared_ptr<grpc::ChannelCredentials> credentials;
    std::shared_ptr<grpc::Channel> channel;
    /// The address that it last reached, as gRPC writes it.
    std::string peer;
    bool ever_reached = false;
    std::optional<PlainConnection> plain;
    std::chrono::steady_clock::time_point renewal_due;
    grpc::CompletionQueue queue;
    grpc::CompletionQueue drain_queue;
    std::list<Call> drains;
    std::deque<DrainOrder> unsent_drains;
    grpc::CompletionQueue raylet_queue;
    std::list<Call> raylet_calls;
};

void Gcs::Call::start(const Gcs& gcs, const std::string& method, const google::protobuf::MessageLite& request,
                      Deadline deadline, grpc::CompletionQueue& queue) {
    context.set_deadline(deadline);
    for (const auto& [name, value] : gcs.metadata()) context.AddMetadata(name, value);
    const grpc::Slice bytes(request.SerializeAsString());
    grpc::GenericStub stub(channel ? channel : gcs.transport_->channel);
    reader = stub.PrepareUnaryCall(&context, method, grpc::ByteBuffer(&bytes, 1), &queue);
    reader->StartCall();
    reader->Finish(&reply, &status, this);
}

Gcs::Gcs(Access access) : access_(std::move(access)) {
    // Debian builds Abseil with this debugging aid on, and gRPC takes dozens of its locks in a call.
    absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
    mute_grpc_handshake_logs();
}
Gcs::~Gcs() = default;

std::map<std::string, std::string> Gcs::metadata() const {
    std::map<std::string, std::string> entries;
    if (!token_.empty()) entries["authorization"] = "Bearer " + token_;
    if (!cluster_id_.empty()) entries["ray_cluster_id"] = cluster_id_;
    return entries;
}

std::string Gcs::title() const {
    return "the GCS at " + access_.endpoint().text();
}

template <class Reply>
grpc::Status Gcs::exchange(const std::string& method, const google::protobuf::MessageLite& request, Reply& reply,
                           Deadline deadline) {
    Call call;
    call.start(*this, method, request, deadline, transport_->queue);
    void* tag = nullptr;
    bool ok = false;
    transport_->queue.Next(&tag, &ok);
    if (call.read(reply)) transport_->peer = call.context.peer();
    return call.status;
}

template <class Reply>
Reply Gcs::invoke(const std::string& method, const google::protobuf::MessageLite& request, Deadline deadline) {
    Reply reply;
    // Either connection may lie unused for hours, and a firewall would drop it. So once a minute gRPC makes the call,
    // and the plain connection is opened anew.
    const auto now = std::chrono::steady_clock::now();
    if (now >= transport_->renewal_due) transport_->plain.reset();
    // gRPC's own calls advance only while it is waited on. It also repeats a call that fails here, to tell why.
    if (transport_->plain && transport_->drains.empty() && transport_->raylet_calls.empty()) {
        auto bytes = transport_->plain->call(method, metadata(), request.SerializeAsString(), deadline);
        if (bytes && decode(std::move(*bytes), reply)) return reply;
    }
    grpc::Status status = exchange(method, request, reply, deadline);
    // A pod's token is replaced every hour or so, which is no reason for an alarm.
    if (status.error_code() == grpc::StatusCode::UNAUTHENTICATED) {
        const std::string refused = std::exchange(token_, access_.read_token());
        if (token_ != refused) status = exchange(method, request, reply, deadline);
    }
    if (status.ok() && now >= transport_->renewal_due) {
        transport_->renewal_due = now + std::chrono::minutes(1);
        const std::optional<Endpoint> peer = endpoint_of(transport_->peer);
        if (peer && !access_.tls()) transport_->plain.emplace(*peer, access_.endpoint().text());
    }
    if (status.ok()) return reply;
    connected_ = false;
    if (status.error_message().find("WrongClusterID") != std::string::npos) {
        throw ClusterReplaced(title() + " now serves another cluster");
    }
    const CallFailure failure = explain_failure(status, access_, transport_->ever_reached);
    const std::string message = title() + " " + failure.text;
    if (failure.misconfigured) throw std::runtime_error(message);
    throw Unavailable(message);
}

template <class Reply>
std::optional<Reply> Gcs::try_invoke(const std::string& method, const google::protobuf::MessageLite& request,
                                     Deadline deadline) {
    if (unimplemented_.contains(method)) return std::nullopt;
    Reply reply;
    const grpc::Status status = exchange(method, request, reply, std::min(deadline, deadline_in(optional_timeout)));
    if (status.error_code() == grpc::StatusCode::UNIMPLEMENTED) unimplemented_.insert(method);
    return status.ok() ? std::optional(std::move(reply)) : std::nullopt;
}

void Gcs::require(const wire::Outcome& outcome, const std::string& action) const {
    if (outcome.code() != 0) throw Unavailable(title() + " would not " + action + ": " + outcome.message());
}

const std::string& Gcs::connect(Deadline deadline) {
    if (!transport_) transport_ = std::make_unique<Transport>();
    transport_->renewal_due = {};
    token_ = access_.read_token();
    transport_->credentials = read_credentials(access_);
    transport_->channel = open_channel(access_.endpoint(), transport_->credentials);
    cluster_id_.clear();
    // They were decided on a view from before the break. The host times them out.
    transport_->unsent_drains.clear();
    unimplemented_.clear();
    const auto reply = invoke<wire::ValueReply>("/ray.rpc.NodeInfoGcsService/GetClusterId", wire::Empty(), deadline);
    transport_->ever_reached = true;
    require(reply.outcome(), "give its cluster id");
    cluster_id_ = absl::BytesToHexString(reply.value());
    connected_ = true;
    return cluster_id_;
}

StatusReply Gcs::status(Deadline deadline) {
    return invoke<StatusReply>(autoscaler_method("GetClusterStatus"), wire::Empty(), deadline);
}

std::optional<std::string> Gcs::get(Key key, Deadline deadline) {
    const auto reply = invoke<wire::ValueReply>(store_method("InternalKVGet"), key_call(key), deadline);
    if (reply.outcome().code() == not_found_code) return std::nullopt;
    require(reply.outcome(), "read " + std::string(key.name));
    return reply.value();
}

void Gcs::put(Key key, const std::string& value, Deadline deadline) {
    wire::PutCall call;
    call.set_space(std::string(key.space));
    call.set_key(std::string(key.name));
    call.set_value(value);
    call.set_overwrite(true);
    require(invoke<wire::OutcomeReply>(store_method("InternalKVPut"), call, deadline).outcome(), "store " + call.key());
}

void Gcs::erase(Key key, Deadline deadline) {
    const wire::KeyCall call = key_call(key);
    require(invoke<wire::OutcomeReply>(store_method("InternalKVDel"), call, deadline).outcome(),
            "delete " + call.key());
}

void Gcs::report(wire::Report report, Deadline deadline) {
    wire::ReportCall call;
    *call.mutable_report() = std::move(report);
    invoke<wire::Empty>(autoscaler_method("ReportAutoscalingState"), call, deadline);
}

std::optional<std::string> Gcs::system_config(Deadline deadline) {
    const auto reply = try_invoke<wire::ValueReply>(store_method("GetInternalConfig"), wire::Empty(), deadline);
    return reply ? std::optional(reply->value()) : std::nullopt;
}

std::optional<std::vector<wire::Actor>> Gcs::actors(wire::Actor::Phase phase, Deadline deadline) {
    wire::ActorsCall call;
    call.mutable_filter()->set_phase(phase);
    auto reply = try_invoke<wire::ActorsReply>("/ray.rpc.ActorInfoGcsService/GetAllActorInfo", call, deadline);
    if (!reply || reply->outcome().code() != 0) return std::nullopt;
    std::vector<wire::Actor> actors;
    for (wire::Actor& actor : *reply->mutable_actors()) {
        // Older releases ignore the filter.
        if (actor.phase() == phase) actors.push_back(std::move(actor));
    }
    return actors;
}

bool Gcs::kill_actor(const std::string& actor_id, Deadline deadline) {
    wire::KillCall call;
    call.set_actor_id(absl::HexStringToBytes(actor_id));
    const auto reply = try_invoke<wire::OutcomeReply>("/ray.rpc.ActorInfoGcsService/KillActorViaGcs", call, deadline);
    return reply && reply->outcome().code() == 0;
}

std::optional<std::vector<Work>> Gcs::actors(Deadline deadline) {
    const auto alive = actors(wire::Actor::ALIVE, deadline);
    if (!alive) return std::nullopt;
    std::vector<Work> work;
    for (const wire::Actor& actor : *alive)
        work.push_back(work_at(actor.place(), actor.class_name(), actor.resources()));
    return work;
}

std::optional<std::vector<Work>> Gcs::tasks(Deadline deadline) {
    wire::TasksCall call;
    call.mutable_filter()->mutable_in()->set_state("RUNNING");
    const auto reply = try_invoke<wire::TasksReply>("/ray.rpc.TaskInfoGcsService/GetTaskEvents", call, deadline);
    if (!reply || reply->outcome().code() != 0) return std::nullopt;
    std::vector<Work> tasks;
    for (const auto& task : reply->tasks()) {
        tasks.push_back(work_at(task.place(), task.definition().function(), task.definition().resources()));
    }
    return tasks;
}

std::optional<bool> Gcs::has_actor(Key name, Deadline deadline) {
    const auto reply =
        try_invoke<wire::OutcomeReply>("/ray.rpc.ActorInfoGcsService/GetNamedActorInfo", key_call(name), deadline);
    if (!reply || (reply->outcome().code() != 0 && reply->outcome().code() != not_found_code)) return std::nullopt;
    return reply->outcome().code() == 0;
}

std::optional<std::map<std::string, Endpoint>> Gcs::raylets(Deadline deadline) {
    wire::RayletsCall call;
    call.set_state(live_node_state);
    const auto reply = try_invoke<wire::RayletsReply>("/ray.rpc.NodeInfoGcsService/GetAllNodeInfo", call, deadline);
    if (!reply || reply->outcome().code() != 0) return std::nullopt;
    std::map<std::string, Endpoint> raylets;
    for (const auto& raylet : reply->raylets()) {
        if (raylet.state() != live_node_state) continue;
        raylets[absl::BytesToHexString(raylet.node_id())] = {raylet.address(), std::to_string(raylet.port())};
    }
    return raylets;
}

bool Gcs::report(wire::ClusterConfig config, Deadline deadline) {
    wire::ClusterConfigCall call;
    *call.mutable_config() = std::move(config);
    return try_invoke<wire::Empty>(autoscaler_method("ReportClusterConfig"), call, deadline).has_value();
}

void Gcs::print_on_drivers(const std::vector<std::string>& lines, const std::string& head_address, Deadline deadline) {
    wire::PublishCall call;
    wire::Publication& publication = *call.add_publications();
    publication.set_channel(log_channel);
    publication.mutable_log()->set_address(head_address);
    publication.mutable_log()->set_source("autoscaler");
    publication.mutable_log()->mutable_lines()->Add(lines.begin(), lines.end());
    // The newer service comes first, since some releases have both and carry logs only on that one.
    for (const char* method :
         {"/ray.rpc.ObservabilityPubSubService/GcsPublish", "/ray.rpc.InternalPubSubGcsService/GcsPublish"}) {
        try_invoke<wire::Empty>(method, call, deadline);
        if (!unimplemented_.contains(method)) return;
    }
}

void Gcs::start_drain(const std::string& node_id, const wire::DrainCall& drain, std::optional<wire::DrainCall> next) {
    transport_->unsent_drains.push_back({node_id, drain, std::move(next)});
    send_drains();
}

void Gcs::send_drains() {
    std::deque<DrainOrder>& unsent = transport_->unsent_drains;
    for (; !unsent.empty() && transport_->drains.size() < most_drains_in_flight; unsent.pop_front()) {
        Call& call = transport_->drains.emplace_back();
        call.place = std::prev(transport_->drains.end());
        call.drain = std::move(unsent.front());
        call.start(*this, autoscaler_method("DrainNode"), call.drain.call, deadline_in(drain_timeout),
                   transport_->drain_queue);
    }
}

std::vector<DrainReply> Gcs::finished_drains() {
    std::vector<DrainReply> replies;
    void* tag = nullptr;
    bool ok = false;
    while (!transport_->drains.empty() &&
           transport_->drain_queue.AsyncNext(&tag, &ok, deadline_in(0)) == grpc::CompletionQueue::GOT_EVENT) {
        Call& call = *static_cast<Call*>(tag);
        const DrainOrder& order = call.drain;
        wire::DrainReply reply;
        if (order.already_accepted) {
            replies.push_back({order.node_id, true});
        } else if (!call.read(reply)) {
            replies.push_back({order.node_id, false, title() + " " + explain_failure(call.status, access_, true).text});
        } else if (reply.accepted() && order.next) {
            transport_->unsent_drains.push_front({order.node_id, *order.next, std::nullopt, true});
        } else {
            replies.push_back({order.node_id, reply.accepted(), reply.refusal()});
        }
        transport_->drains.erase(call.place);
    }
    send_drains();
    return replies;
}

template <class Reply>
std::shared_ptr<const Answer<Reply>> Gcs::ask_raylet(const Endpoint& raylet, const char* method,
                                                     const google::protobuf::MessageLite& request) {
    const auto answer = std::make_shared<Answer<Reply>>();
    Call& call = transport_->raylet_calls.emplace_back();
    // One for each call, so that a large cluster does not take a descriptor for each node.
    call.channel = open_channel(raylet, transport_->credentials);
    call.on_end = [answer, &call] {
        answer->ended = true;
        if (!call.read(answer->reply.emplace())) answer->reply.reset();
    };
    call.start(*this, std::string("/ray.rpc.NodeManagerService/") + method, request, deadline_in(raylet_timeout),
               transport_->raylet_queue);
    return answer;
}

std::shared_ptr<const Answer<wire::ProcessesReply>> Gcs::list_processes(const Endpoint& raylet) {
    return ask_raylet<wire::ProcessesReply>(raylet, "GetNodeStats", wire::Empty());
}

std::shared_ptr<const Answer<wire::Empty>> Gcs::resize(const Endpoint& raylet, const wire::ResizeCall& call) {
    return ask_raylet<wire::Empty>(raylet, "ResizeLocalResourceInstances", call);
}

void Gcs::finish_raylet_calls(Deadline deadline) {
    void* tag = nullptr;
    bool ok = false;
    while (transport_ && !transport_->raylet_calls.empty() &&
           transport_->raylet_queue.AsyncNext(&tag, &ok, deadline) == grpc::CompletionQueue::GOT_EVENT) {
        static_cast<Call*>(tag)->on_end();
        transport_->raylet_calls.remove_if([&](const Call& each) { return &each == tag; });
    }
}

}  // namespace trimtab::ray
