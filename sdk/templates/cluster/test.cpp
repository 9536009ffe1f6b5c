#include <trimtab/testing/cluster.hpp>

using namespace trimtab;
using namespace trimtab::testing;

int main() {
    ClusterBench cluster(TRIMTAB_PLUGIN_FILE, {.settings = Value::table({{"address", "head:1"}})});

    const Observation seen = cluster.observe();
    TRIMTAB_EXPECT(seen.join.address == "head:1");
    TRIMTAB_EXPECT(seen.demand == std::vector<Demand>{{{units({{"CPU", 1}})}, 3}});

    cluster.drain({.node_id = "worker"});
    TRIMTAB_EXPECT(cluster.observe().drain_replies == std::vector<DrainReply>{{"worker", true}});
    TRIMTAB_EXPECT(cluster.observe().drain_replies.empty());
}
