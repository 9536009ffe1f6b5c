#include <trimtab/cluster.hpp>
#include <utility>

class MyCluster : public trimtab::Cluster {
public:
    static std::vector<trimtab::Setting> settings() {
        return {{.name = "address", .default_value = "127.0.0.1:7000", .description = "Where new nodes join"}};
    }

    explicit MyCluster(const trimtab::Context& context) : address_(context.settings["address"].text()) {}

    // Ask your scheduler here, and throw trimtab::Unavailable if it does not answer in time.
    trimtab::Observation observe(trimtab::Seconds /*timeout*/) override {
        const trimtab::Resources cpu{{"CPU", trimtab::one}};
        return {.cluster_id = address_,
                .join = {.address = address_},
                .members = {{.id = "head", .head = true, .total = cpu}},
                .demand = {{.request = {cpu}, .count = 3}},
                .drain_replies = std::exchange(replies_, {})};
    }

    // Accept once the node takes no more work.
    void drain(const trimtab::Drain& drain) override {
        replies_.push_back({.node_id = drain.node_id, .accepted = drain.node_id != "head"});
    }

private:
    std::string address_;
    std::vector<trimtab::DrainReply> replies_;
};

TRIMTAB_CLUSTER(MyCluster, "@NAME@", "Shows a busy head and three waiting tasks");
