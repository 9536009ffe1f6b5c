#include "tests/unit/ray/fake_gcs.hpp"

#include <absl/strings/escaping.h>
#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <mutex>

namespace trimtab::ray {
namespace {

template <class Message>
Message parsed(const std::string& bytes) {
    Message message;
    EXPECT_TRUE(message.ParseFromString(bytes));
    return message;
}

std::string answer_store(GcsContents& gcs, const std::string& method, const std::string& request) {
    wire::ValueReply reply;
    if (method == "InternalKVPut") {
        const auto put = parsed<wire::PutCall>(request);
        gcs.store[put.space() + "/" + put.key()] = put.value();
        return "";
    }
    const auto call = parsed<wire::KeyCall>(request);
    const std::string key = call.space() + "/" + call.key();
    if (method == "InternalKVDel") {
        gcs.store.erase(key);
    } else if (gcs.store.contains(key)) {
        reply.set_value(gcs.store[key]);
    } else {
        reply.mutable_outcome()->set_code(17);
    }
    return reply.SerializeAsString();
}

/// As Ray does it: no total shrinks below what is in use, and the idle clock starts again.
void resize(wire::Node* node, const wire::ResizeCall& call) {
    for (const wire::Quantity& asked : call.totals()) {
        ASSERT_NE(node, nullptr);
        Amounts total = amounts_of(node->total());
        Amounts available = amounts_of(node->available());
        const double change = std::max(asked.amount() - total[asked.name()], -available[asked.name()]);
        total[asked.name()] += change;
        available[asked.name()] += change;
        fill(*node->mutable_total(), total);
        fill(*node->mutable_available(), available);
        if (change != 0) node->set_idle_ms(1);
    }
}

std::string answer(GcsContents& gcs, const std::string& method, const std::string& request) {
    if (method.starts_with("InternalKV")) return answer_store(gcs, method, request);
    if (method == "GetClusterId" || method == "GetInternalConfig") {
        wire::ValueReply reply;
        reply.set_value(method == "GetClusterId" ? gcs.cluster_id : gcs.system_config);
        return reply.SerializeAsString();
    }
    if (method == "GetClusterStatus") {
        gcs.state.set_read_count(gcs.state.read_count() + 1);
        wire::StatusReply reply;
        *reply.mutable_state() = gcs.state;
        *reply.mutable_report() = gcs.report;
        return reply.SerializeAsString();
    }
    if (method == "GetAllActorInfo") return gcs.actors.SerializeAsString();
    if (method == "GetNodeStats") return gcs.processes.SerializeAsString();
    if (method == "GetTaskEvents") return gcs.tasks.SerializeAsString();
    if (method == "GetAllNodeInfo") return gcs.raylets.SerializeAsString();
    if (method == "GetNamedActorInfo") {
        wire::OutcomeReply reply;
        if (!gcs.has_named_actor) reply.mutable_outcome()->set_code(17);
        return reply.SerializeAsString();
    }
    if (method == "DrainNode") {
        gcs.drains.push_back(parsed<wire::DrainCall>(request));
        return gcs.drain_reply.SerializeAsString();
    }
    if (method == "ReportAutoscalingState") {
        const auto report = parsed<wire::ReportCall>(request).report();
        if (report.version() >= gcs.report.version()) gcs.report = report;
    } else if (method == "ReportClusterConfig") {
        gcs.store["__autoscaler/__autoscaler_cluster_config"] =
            parsed<wire::ClusterConfigCall>(request).config().SerializeAsString();
    } else if (method == "KillActorViaGcs") {
        gcs.killed.push_back(parsed<wire::KillCall>(request).actor_id());
    } else if (method == "ResizeLocalResourceInstances") {
        resize(gcs.resized_node, parsed<wire::ResizeCall>(request));
    } else if (method == "GcsPublish") {
        const auto log = parsed<wire::PublishCall>(request).publications(0).log();
        gcs.driver_lines.insert(gcs.driver_lines.end(), log.lines().begin(), log.lines().end());
    } else {
        ADD_FAILURE() << "unknown method " << method;
    }
    return "";
}

}  // namespace

class FakeGcs::Server : public grpc::CallbackGenericService {
public:
    Server(GcsContents& gcs, int& port) : gcs_(gcs) {
        grpc::ServerBuilder builder;
        builder.AddListeningPort("127.0.0.1:" + std::to_string(port), grpc::InsecureServerCredentials(), &port);
        builder.RegisterCallbackGenericService(this);
        server_ = builder.BuildAndStart();
    }
    ~Server() override { server_->Shutdown(deadline_in(0)); }

private:
    class Exchange : public grpc::ServerGenericBidiReactor {
    public:
        Exchange(Server& server, grpc::GenericCallbackServerContext& context) : server_(server), context_(context) {
            StartRead(&buffer_);
        }

        void OnReadDone(bool ok) override {
            const std::scoped_lock lock(server_.mutex_);
            GcsContents& gcs = server_.gcs_;
            const std::string method = context_.method().substr(context_.method().rfind('/') + 1);
            gcs.calls.push_back(method);
            if (header("user-agent").starts_with("grpc")) ++gcs.calls_from_library;
            if (gcs.on_call) gcs.on_call(method);
            const auto is_called = [&](const std::string& name) {
                return context_.method().find(name) != std::string::npos;
            };
            if (std::ranges::any_of(gcs.unimplemented, is_called)) return end({grpc::StatusCode::UNIMPLEMENTED, ""});
            if (gcs.hanging.contains(method)) return;
            if (!ok || gcs.failing.contains(method)) return end({grpc::StatusCode::INTERNAL, "broken on purpose"});
            if (!gcs.token.empty() && header("authorization") != "Bearer " + gcs.token) {
                return end({grpc::StatusCode::UNAUTHENTICATED, "InvalidAuthToken"});
            }
            if (method != "GetClusterId" && header("ray_cluster_id") != absl::BytesToHexString(gcs.cluster_id)) {
                return end({grpc::StatusCode::UNAUTHENTICATED, "WrongClusterID"});
            }
            grpc::Slice request;
            EXPECT_TRUE(buffer_.DumpToSingleSlice(&request).ok());
            const grpc::Slice reply(answer(gcs, method, {request.begin(), request.end()}));
            buffer_ = grpc::ByteBuffer(&reply, 1);
            if (!ended_.exchange(true)) StartWriteAndFinish(&buffer_, {}, grpc::Status::OK);
        }
        void OnCancel() override { end(grpc::Status::CANCELLED); }
        void OnDone() override { delete this; }

    private:
        void end(const grpc::Status& status) {
            if (!ended_.exchange(true)) Finish(status);
        }

        std::string header(const char* name) const {
            const auto found = context_.client_metadata().find(name);
            if (found == context_.client_metadata().end()) return "";
            return {found->second.begin(), found->second.end()};
        }

        Server& server_;
        grpc::GenericCallbackServerContext& context_;
        grpc::ByteBuffer buffer_;
        std::atomic<bool> ended_ = false;
    };

    grpc::ServerGenericBidiReactor* CreateReactor(grpc::GenericCallbackServerContext* context) override {
        return new Exchange(*this, *context);
    }

    GcsContents& gcs_;
    std::mutex mutex_;
    std::unique_ptr<grpc::Server> server_;
};

FakeGcs::FakeGcs() {
    // Keeps gRPC from shutting down and starting again between tests.
    [[maybe_unused]] static const bool initialised = (grpc_init(), true);
    start();
}

FakeGcs::~FakeGcs() = default;

void FakeGcs::stop() {
    server_.reset();
}

void FakeGcs::start() {
    server_ = std::make_unique<Server>(*this, port_);
}

void fill(google::protobuf::RepeatedPtrField<wire::Quantity>& quantities, const Amounts& amounts) {
    quantities.Clear();
    for (const auto& [name, amount] : amounts) {
        wire::Quantity& quantity = *quantities.Add();
        quantity.set_name(name);
        quantity.set_amount(amount);
    }
}

Amounts amounts_of(const google::protobuf::RepeatedPtrField<wire::Quantity>& quantities) {
    Amounts amounts;
    for (const wire::Quantity& quantity : quantities) {
        if (quantity.amount() != 0) amounts[quantity.name()] = quantity.amount();
    }
    return amounts;
}

wire::Request request_for(const Amounts& amounts) {
    wire::Request request;
    fill(*request.mutable_resources(), amounts);
    return request;
}

wire::Request selecting(wire::Request request, const std::string& key, const std::vector<std::string>& values,
                        wire::Term::Test test) {
    if (request.selectors().empty()) request.add_selectors();
    wire::Term& term = *request.mutable_selectors(0)->add_terms();
    term.set_key(key);
    term.set_test(test);
    term.mutable_values()->Add(values.begin(), values.end());
    return request;
}

std::string node_id(char digit) {
    std::string id(56, digit);
    return id;
}

ConnectorTest::ConnectorTest() {
    for (const char* name :
         {"RAY_AUTH_MODE", "RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH", "RAY_USE_TLS", "RAY_TLS_SERVER_CERT",
          "RAY_TLS_SERVER_KEY", "RAY_TLS_CA_CERT", "RAY_gcs_pull_resource_loads_period_milliseconds",
          "RAY_core_worker_internal_heartbeat_ms"}) {
        unsetenv(name);
    }
    for (const Setting& setting : RayCluster::settings()) settings.set(setting.name, setting.default_value);
    settings.set("address", gcs.address());
    host_.context = this;
    host_.now = [](void* test) { return static_cast<ConnectorTest*>(test)->now; };
    host_.log = [](void* test, std::uint32_t, trimtab_str message) {
        static_cast<ConnectorTest*>(test)->log.push_back(detail::copy(message));
    };
    add_node('0', {{"node:__internal_head__", 1}, {"node:127.0.0.2", 1}, {"memory", 100}}).set_address("127.0.0.2");
}

ConnectorTest::~ConnectorTest() {
    for (const std::string& name : variables_) unsetenv(name.c_str());
}

Cluster& ConnectorTest::connector() {
    if (!made) made = std::make_unique<RayCluster>(Context{Host(&host_), settings, "", "", state_dir});
    return *made;
}

Observation ConnectorTest::observe_after(Seconds pause) {
    now += pause;
    return observe();
}

void ConnectorTest::send(const Report& report) {
    observe();
    connector().report(report, timeout);
}

void ConnectorTest::set_variable(const std::string& name, const std::string& value) {
    setenv(variables_.emplace_back(name).c_str(), value.c_str(), 1);
}

wire::Node& ConnectorTest::add_node(char digit, const Amounts& total) {
    wire::Node& node = *gcs.state.add_nodes();
    node.set_id(absl::HexStringToBytes(node_id(digit)));
    node.set_phase(wire::Node::BUSY);
    fill(*node.mutable_total(), total);
    return node;
}

void ConnectorTest::add_demand(const wire::Request& request, std::int64_t count) {
    wire::Demand& row = *gcs.state.add_demand();
    *row.mutable_request() = request;
    row.set_count(count);
}

void ConnectorTest::add_minimum(const wire::Request& request, std::int64_t count) {
    if (gcs.state.minimums().empty()) gcs.state.add_minimums();
    wire::Demand& row = *gcs.state.mutable_minimums(0)->add_rows();
    *row.mutable_request() = request;
    row.set_count(count);
}

wire::Gang& ConnectorTest::add_gang(const std::string& summary, const std::vector<wire::Request>& bundles) {
    wire::Gang& gang = *gcs.state.add_gangs();
    gang.set_summary(summary);
    gang.add_alternatives()->mutable_bundles()->Add(bundles.begin(), bundles.end());
    for (const wire::Request& bundle : bundles) {
        *gang.add_bundles_without_selectors()->mutable_resources() = bundle.resources();
    }
    return gang;
}

}  // namespace trimtab::ray
