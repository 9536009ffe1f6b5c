// The daemon's parts. tests/live runs the whole.
#include <gmock/gmock.h>

#include <future>

#include "host/api/metrics.hpp"
#include "host/daemon/state_lock.hpp"
#include "host/daemon/threaded_provider.hpp"
#include "tests/support/support.hpp"
#include "tests/support/waiting.hpp"

namespace trimtab::host {
namespace {

using test::eventually;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

TEST(StateLock, HasOneHolderAtATime) {
    const test::TempFolder scratch;
    const auto folder = scratch.path() / "a/b";
    std::optional<Descriptor> lock = lock_state_dir(folder);
    EXPECT_THAT([&] { lock_state_dir(folder); }, ThrowsMessage<std::runtime_error>(HasSubstr("in use")));
    lock.reset();
    EXPECT_NO_THROW(lock_state_dir(folder));
}

/// Blocks in a launch until released, and throws in a termination.
struct Awkward : Provider {
    explicit Awkward(std::shared_future<void> given) : released(std::move(given)) {}

    ProviderTraits configure(const std::vector<NodeType>& /*node_types*/) override { return {}; }
    void submit(const Operation& operation) override {
        if (operation.kind == Operation::Kind::terminate) throw std::runtime_error("oops");
        if (operation.kind == Operation::Kind::launch) released.wait();
        results.push_back({.id = operation.id});
    }
    std::vector<Result> poll() override { return std::exchange(results, {}); }

    std::shared_future<void> released;
    std::vector<Result> results;
};

class ThreadedProviderTest : public testing::Test {
protected:
    std::promise<void> release;
    std::atomic<int> wakes = 0;
    std::optional<ThreadedProvider> provider{
        std::in_place, [this](const auto&) { return std::make_unique<Awkward>(release.get_future()); },
        [this] { ++wakes; }};
};

TEST_F(ThreadedProviderTest, ABlockedProviderBlocksNothingElse) {
    provider->submit({.kind = Operation::Kind::launch, .id = 1});
    provider->submit({.kind = Operation::Kind::list, .id = 2});
    provider->submit({.kind = Operation::Kind::terminate, .id = 3});
    provider->cancel(2);
    EXPECT_TRUE(provider->poll().empty());

    release.set_value();
    EXPECT_TRUE(eventually([&] { return wakes == 2; }));
    EXPECT_THAT(provider->poll(),
                ElementsAre(Result{.id = 1}, Result{3, Outcome::unknown, Failure{.message = "oops"}}));
}

TEST(Metrics, HasTheGaugesOfRaysPanels) {
    const Rules rules{.node_types = {{.name = "a\"b", .resources = {{"GPU", one}}}, {.name = "unused"}}};
    Status status{.session_name = "s", .failures = {{.node_type = "a\"b", .count = 4}}};
    status.workers["a\"b"] = {{WorkerState::running, 2}, {WorkerState::starting, 1}, {WorkerState::terminated, 5}};
    Snapshot snapshot;
    snapshot.nodes.push_back({.total = {{"CPU", 8 * one}, {"CPU_group_1f", one}}});
    snapshot.nodes.push_back({.state = Node::State::starting, .total = {{"GPU", one}}});
    snapshot.nodes.push_back({.head = true, .labels = {{"ray.io/node-group", "headgroup"}}});

    Metrics metrics;
    metrics.publish(status, rules, snapshot);
    metrics.set_gauge("east", "calls", 3);
    metrics.set_gauge("east", "not a name", 1);

    const std::string text = metrics.text();
    for (const char* line : {R"(autoscaler_active_nodes{NodeType="a\"b",SessionName="s"} 2)",
                             R"(autoscaler_active_nodes{NodeType="unused",SessionName="s"} 0)",
                             R"(autoscaler_active_nodes{NodeType="headgroup",SessionName="s"} 1)",
                             R"(autoscaler_pending_nodes{NodeType="a\"b",SessionName="s"} 1)",
                             R"(autoscaler_recently_failed_nodes{NodeType="a\"b",SessionName="s"} 4)",
                             R"(autoscaler_cluster_resources{resource="CPU",SessionName="s"} 8)",
                             R"(autoscaler_pending_resources{resource="GPU",SessionName="s"} 1)",
                             R"(trimtab_plugin_calls{plugin="east"} 3)"}) {
        EXPECT_THAT(text, HasSubstr(std::string(line) + "\n"));
    }
    EXPECT_THAT(text, Not(HasSubstr("not a name")));
    EXPECT_THAT(text, Not(HasSubstr("_group_")));
}

}  // namespace
}  // namespace trimtab::host
