#include "tools/steering/forced_down.hpp"

#include <spdlog/spdlog.h>

#include <random>
#include <thread>

#include "host/base/timing.hpp"
#include "host/daemon/daemon.hpp"
#include "host/daemon/state_lock.hpp"
#include "host/loop/sqlite_journal.hpp"
#include "tools/steering/orders.hpp"

namespace trimtab::tools {
namespace {

/// A cluster that still answers says which machine is its head. It is told nothing, and is not waited for twice.
class ReadOnlyCluster final : public Cluster {
public:
    explicit ReadOnlyCluster(Cluster& cluster) : cluster_(cluster) {}

    Observation observe(Seconds timeout) override {
        if (failure_) std::rethrow_exception(failure_);
        try {
            Observation observation = cluster_.observe(timeout);
            observation.rival = Rival::none;
            return observation;
        } catch (const std::exception&) {
            failure_ = std::current_exception();
            throw;
        }
    }
    void drain(const Drain& /*drain*/) override {}
    NodeType predict(NodeType node_type) override { return cluster_.predict(std::move(node_type)); }

private:
    Cluster& cluster_;
    std::exception_ptr failure_;
};

/// Errors are alarms, which the progress shows.
void log_unless_alarm(const Event& event) {
    if (event.level == Level::info) spdlog::info("{}", event.message);
    if (event.level == Level::warning) spdlog::warn("{}", event.message);
}

}  // namespace

Value force_down(const Config& config, PluginSpecs specs,
                 const std::function<void(const ControlLoop&, const Value&)>& ticked) {
    const Descriptor lock = lock_state_dir(config.state_dir);
    specs.strategies.clear();
    const PluginInstances instances(config, std::move(specs),
                                    {[](const std::string&) { return Services{.now = clock_now, .wake = [] {}}; },
                                     [](const auto&...) { return nullptr; }});
    ReadOnlyCluster cluster(instances.cluster());
    const std::unique_ptr<Journal> journal = open_journal(config.state_dir / "journal.sqlite");
    journal->commit({.mode = Mode::forced_down});
    ControlLoop loop({.rules = config.rules,
                      .merge = merger_of(config),
                      .settings = config.reconciler,
                      .plan = [](const Rules&, const Snapshot&) { return Plan(); },
                      .cluster = &cluster,
                      .providers = instances.providers(),
                      .journal = journal.get(),
                      .seed = std::random_device()(),
                      .log = log_unless_alarm});
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(200))) {
        loop.tick(clock_now());
        Value progress = down_progress(loop);
        ticked(loop, progress);
        if (progress["done"].boolean()) return progress;
    }
}

}  // namespace trimtab::tools
