// A GCS on loopback that can be put into states that a real one cannot, and a connector attached to it.
#pragma once

#include <gmock/gmock.h>

#include "plugins/ray/cluster.hpp"

namespace trimtab::ray {

struct GcsContents {
    std::string cluster_id = std::string(28, '\x01');
    std::string token;
    std::string system_config = "{}";
    wire::State state;
    wire::Report report;
    wire::ActorsReply actors;
    wire::TasksReply tasks;
    wire::RayletsReply raylets;
    bool has_named_actor = false;
    /// By "SPACE/NAME".
    std::map<std::string, std::string> store;
    std::vector<std::string> driver_lines;
    std::vector<wire::DrainCall> drains;
    wire::DrainReply drain_reply;
    std::vector<std::string> killed;

    // When it stands in for a raylet.
    wire::ProcessesReply processes;
    wire::Node* resized_node = nullptr;

    /// Methods by their last name, such as "DrainNode".
    std::vector<std::string> calls;
    int calls_from_library = 0;
    /// Called with each, before it is answered.
    std::function<void(const std::string&)> on_call;
    std::set<std::string> failing;
    std::set<std::string> hanging;
    /// Methods or services.
    std::set<std::string> unimplemented{"ObservabilityPubSubService"};
};

/// The test changes the contents only between calls.
class FakeGcs : public GcsContents {
public:
    FakeGcs();
    ~FakeGcs();

    std::string address() const { return "127.0.0.1:" + std::to_string(port_); }
    int port() const { return port_; }
    void stop();
    void start();

private:
    class Server;

    int port_ = 0;
    std::unique_ptr<Server> server_;
};

using Amounts = std::map<std::string, double>;

void fill(google::protobuf::RepeatedPtrField<wire::Quantity>& quantities, const Amounts& amounts);
/// Leaves out zeros.
Amounts amounts_of(const google::protobuf::RepeatedPtrField<wire::Quantity>& quantities);
wire::Request request_for(const Amounts& amounts);
wire::Request selecting(wire::Request request, const std::string& key, const std::vector<std::string>& values,
                        wire::Term::Test test = wire::Term::IN);
/// The id that the node added with this digit has in an observation.
std::string node_id(char digit);

class ConnectorTest : public testing::Test {
protected:
    ConnectorTest();
    ~ConnectorTest() override;

    /// Made on first use, from `settings` and the environment.
    Cluster& connector();
    Observation observe() { return connector().observe(timeout); }
    Observation observe_after(Seconds pause);
    /// Observes first, as the host does.
    void send(const Report& report);
    void set_variable(const std::string& name, const std::string& value);

    wire::Node& add_node(char digit, const Amounts& total);
    void add_demand(const wire::Request& request, std::int64_t count = 1);
    void add_minimum(const wire::Request& request, std::int64_t count = 1);
    wire::Gang& add_gang(const std::string& summary, const std::vector<wire::Request>& bundles);

    static constexpr Seconds timeout = 30;
    FakeGcs gcs;
    Value settings;
    std::string state_dir;
    Seconds now = 1'800'000'000;
    std::vector<std::string> log;
    std::unique_ptr<Cluster> made;

private:
    trimtab_host host_{};
    std::vector<std::string> variables_;
};

}  // namespace trimtab::ray
