#include "host/daemon/daemon.hpp"

#include <spdlog/spdlog.h>

#include <random>

#include "host/api/metrics.hpp"
#include "host/api/server.hpp"
#include "host/config/blueprints.hpp"
#include "host/config/node_types.hpp"
#include "host/daemon/state_lock.hpp"
#include "host/daemon/stop_signals.hpp"
#include "host/daemon/threaded_provider.hpp"
#include "host/journal/sqlite_journal.hpp"
#include "host/loop/control_loop.hpp"
#include "host/planning/planner.hpp"
#include "host/traces/recording.hpp"

namespace trimtab::host {
namespace {

constexpr Seconds publish_interval = 0.25;
constexpr Seconds shortest_rest = 0.001;
constexpr Seconds longest_rest = 2;

std::uint64_t entropy() {
    std::random_device device;
    return std::uniform_int_distribution<std::uint64_t>()(device);
}

void log_event(const Event& event) {
    constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
    spdlog::log(levels.at(static_cast<std::size_t>(event.level)), "{}", event.message);
}

/// What other threads reach. An abandoned provider may keep it past the daemon's end.
struct Board {
    Bell bell;
    Metrics metrics;
    std::atomic<Seconds> last_tick = clock_now();
};

using Providers = std::map<std::string, ThreadedProvider>;

class Daemon {
public:
    Daemon(const Config& config, const Blueprints& blueprints, std::shared_ptr<Board> board,
           const std::optional<std::filesystem::path>& recording)
        : config_(config),
          board_(std::move(board)),
          planner_(blueprints.policy, blueprints.scorers, services("planner", 0)),
          cluster_(configure_cluster(config, *blueprints.cluster, services(config.cluster->plugin, entropy()))),
          providers_(open_providers(blueprints)),
          lock_(lock_state_dir(config.state_dir)),
          api_(config.api_listen.value_or(ListenAddress{"127.0.0.1", 8270}), {health_route(), metrics_route()}),
          exporter_(open_exporter()),
          recorded_(recording ? record(*cluster_, *recording, clock_now) : nullptr),
          journal_(open_journal(config.state_dir / "journal.sqlite")),
          loop_(parts()) {}

    void run_until(const StopSignals& stop) {
        spdlog::info("Started, with state in {} and the API on {}.", config_.state_dir.string(),
                     to_string(api_.address()));
        for (Seconds published = 0; !stop.received();) {
            const Seconds began = clock_now();
            const Seconds next = loop_.tick(began);
            if (began >= published + publish_interval) {
                board_->metrics.publish(loop_.status(), loop_.rules(), loop_.snapshot());
                published = began;
            }
            board_->last_tick = clock_now();
            // However eager the plugins are, a large cluster's ticks leave half the time free, here and at its head.
            const Seconds rest = std::clamp(board_->last_tick - began, shortest_rest, longest_rest);
            std::this_thread::sleep_for(std::chrono::duration<Seconds>(rest));
            board_->bell.wait(next - clock_now());
        }
        spdlog::info("Stopping. The cluster is left running.");
    }

private:
    Services services(const std::string& plugin, std::uint64_t seed) const {
        return {.now = clock_now,
                .wake = [board = board_] { board->bell.ring(); },
                .gauge = [board = board_, plugin](std::string_view name,
                                                  double value) { board->metrics.set_gauge(plugin, name, value); },
                .seed = seed};
    }

    Providers open_providers(const Blueprints& blueprints) const {
        Providers providers;
        for (const Blueprint& blueprint : blueprints.providers) {
            Services given = services(blueprint.instance_name, entropy());
            const auto open = [&](ThreadedProvider::Wake wake) {
                given.wake = std::move(wake);
                return configure_provider(config_, blueprint, given).provider;
            };
            providers.try_emplace(blueprint.instance_name, open, [board = board_] { board->bell.ring(); });
        }
        return providers;
    }

    Server::Routes::value_type health_route() const {
        const Seconds limit = 60 + 2 * config_.reconciler.cluster_timeout + config_.reconciler.tick_interval;
        return {
            "/healthz", [board = board_, limit] {
                return clock_now() - board->last_tick < limit ? Reply{200, "ok\n"} : Reply{503, "the loop is stuck\n"};
            }};
    }

    Server::Routes::value_type metrics_route() const {
        return {"/metrics", [board = board_] {
                    return Reply{200, board->metrics.text(), "text/plain; version=0.0.4"};
                }};
    }

    std::unique_ptr<Server> open_exporter() const {
        if (!config_.metrics_listen) return nullptr;
        return std::make_unique<Server>(*config_.metrics_listen, Server::Routes{metrics_route()});
    }

    Rules merged(Rules rules, const SuppliedTypes& supplied) const {
        for (const auto& [provider, types] : supplied) {
            std::erase_if(rules.node_types, [&name = provider](const NodeType& type) { return type.provider == name; });
            std::ranges::move(merge(config_, provider, types), std::back_inserter(rules.node_types));
        }
        return rules;
    }

    ControlLoop::Parts parts() {
        ControlLoop::Parts parts{
            .rules = config_.rules,
            .merge = [this](const Rules& rules, const SuppliedTypes& supplied) { return merged(rules, supplied); },
            .settings = config_.reconciler,
            .plan = [this](const Rules& rules, const Snapshot& snapshot) { return planner_.plan(rules, snapshot); },
            .cluster = recorded_ ? recorded_.get() : cluster_.get(),
            .journal = journal_.get(),
            .seed = entropy(),
            .metrics_address = exporter_ ? to_string(exporter_->address()) : "",
            .log = log_event};
        for (auto& [name, provider] : providers_) parts.providers[name] = &provider;
        return parts;
    }

    // In this order, bad input is reported before anything is locked, and a second daemon touches nothing.
    const Config& config_;
    std::shared_ptr<Board> board_;
    Planner planner_;
    std::unique_ptr<Cluster> cluster_;
    Providers providers_;
    Descriptor lock_;
    Server api_;
    std::unique_ptr<Server> exporter_;
    std::unique_ptr<Cluster> recorded_;
    std::unique_ptr<Journal> journal_;
    ControlLoop loop_;
};

}  // namespace

void run_daemon(const Config& config, const std::vector<std::filesystem::path>& plugin_path,
                const std::optional<std::filesystem::path>& recording) {
    const auto board = std::make_shared<Board>();
    const StopSignals stop([board] { board->bell.ring(); });
    require_cluster_and_providers(config);
    if (config.state_dir.empty()) config.source.fail("there is no home directory, so state_dir has to be set");
    Catalog catalog(plugin_path);
    Daemon(config, blueprints_of(config, catalog), board, recording).run_until(stop);
}

}  // namespace trimtab::host
