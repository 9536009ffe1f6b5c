#include "host/daemon/daemon.hpp"

#include <spdlog/spdlog.h>

#include <random>

#include "host/api/server.hpp"
#include "host/config/node_types.hpp"
#include "host/daemon/board.hpp"
#include "host/daemon/crew.hpp"
#include "host/daemon/state_lock.hpp"
#include "host/daemon/stop_signals.hpp"
#include "host/journal/sqlite_journal.hpp"
#include "host/loop/control_loop.hpp"
#include "host/requests/request_desk.hpp"
#include "host/status/monitor.hpp"
#include "host/traces/recording.hpp"

namespace trimtab::host {
namespace {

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

ControlLoop::Merge merger_of(const Config& config) {
    return [config](Rules rules, const SuppliedTypes& supplied) {
        for (const auto& [provider, types] : supplied) {
            std::erase_if(rules.node_types, [&name = provider](const NodeType& type) { return type.provider == name; });
            std::ranges::move(merge(config, provider, types), std::back_inserter(rules.node_types));
        }
        return rules;
    };
}

/// Wires the parts together, and drives the loop in real time.
class Daemon {
public:
    Daemon(const Config& config, const Blueprints& blueprints, std::shared_ptr<Board> board,
           const std::optional<std::filesystem::path>& recording)
        : config_(config),
          board_(std::move(board)),
          crew_(std::make_unique<Crew>(config, blueprints, equipment())),
          cluster_(crew_),
          lock_(lock_state_dir(config.state_dir)),
          monitor_(config.name, config.state_dir, board_->metrics, clock_now),
          desk_(cluster_, config, blueprints, equipment()(config.policy.plugin)),
          api_(config.api_listen.value_or(ListenAddress{"127.0.0.1", 8270}), desk_.routes(api_routes()),
               {.token = api_token(config)}),
          exporter_(open_exporter()),
          recorded_(recording ? record(desk_, *recording, clock_now) : nullptr),
          journal_(open_journal(config.state_dir / "journal.sqlite")),
          loop_(parts()) {
        monitor_.add_section("requesters", [this] { return desk_.requesters(); });
    }

    void run_until(const StopSignals& stop) {
        spdlog::info("Started, with state in {} and the API on {}.", config_.state_dir.string(),
                     to_string(api_.address()));
        while (!stop.received()) {
            const Seconds began = clock_now();
            const Seconds next = tick(began);
            // However eager the plugins are, a large cluster's ticks leave half the time free, here and at its head.
            const Seconds rest = std::clamp(clock_now() - began, shortest_rest, longest_rest);
            std::this_thread::sleep_for(std::chrono::duration<Seconds>(rest));
            board_->bell.wait(next - clock_now());
        }
        spdlog::info("Stopping. The cluster is left running.");
    }

private:
    Seconds tick(Seconds now) {
        expect_progress();
        const Seconds next = loop_.tick(now);
        monitor_.ticked(loop_, crew_->planner(), now);
        return next;
    }

    Plan plan(const Rules& rules, const Snapshot& snapshot) {
        return crew_->planner().plan(rules, snapshot, Planner::Explain::if_launching);
    }

    void expect_progress() const {
        const ReconcilerSettings& settings = config_.reconciler;
        board_->healthy_until = clock_now() + 60 + 2 * settings.cluster_timeout + settings.tick_interval;
    }

    Crew::Equip equipment() const {
        return [board = board_](const std::string& plugin) {
            const auto gauge = [board, plugin](std::string_view name, double value) {
                board->metrics.set_gauge(plugin, name, value);
            };
            return Services{
                .now = clock_now, .wake = [board] { board->bell.ring(); }, .gauge = gauge, .seed = entropy()};
        };
    }

    Routes api_routes() const {
        Routes routes = monitor_.routes();
        routes.insert(routes.end(), {health_route(), metrics_route()});
        return routes;
    }

    Route health_route() const {
        expect_progress();
        return {"GET", "/healthz", [board = board_](const HttpRequest&) {
                    return clock_now() < board->healthy_until ? Reply{200, "ok\n"} : Reply{503, "the loop is stuck\n"};
                }};
    }

    Route metrics_route() const {
        return {"GET", "/metrics", [board = board_](const HttpRequest&) {
                    return Reply{200, board->metrics.text(), "text/plain; version=0.0.4"};
                }};
    }

    std::unique_ptr<Server> open_exporter() const {
        if (!config_.metrics_listen) return nullptr;
        return std::make_unique<Server>(*config_.metrics_listen, Routes{metrics_route()},
                                        ServerOptions{.open_to_all = true});
    }

    ControlLoop::Parts parts() {
        return {.rules = config_.rules,
                .merge = merger_of(config_),
                .settings = config_.reconciler,
                .plan = [this](const Rules& rules, const Snapshot& snapshot) { return plan(rules, snapshot); },
                .cluster = recorded_ ? recorded_.get() : &desk_,
                .providers = crew_->providers(),
                .journal = journal_.get(),
                .seed = entropy(),
                .metrics_address = exporter_ ? to_string(exporter_->address()) : "",
                .log =
                    [this](const Event& event) {
                        log_event(event);
                        monitor_.note(event);
                    }};
    }

    // In this order, bad input is reported before anything is locked, and a second daemon touches nothing.
    Config config_;
    std::shared_ptr<Board> board_;
    std::unique_ptr<Crew> crew_;
    CrewCluster cluster_;
    Descriptor lock_;
    Monitor monitor_;
    RequestDesk desk_;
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
    api_token(config);
    Catalog catalog(plugin_path);
    Daemon(config, blueprints_of(config, catalog), board, recording).run_until(stop);
}

}  // namespace trimtab::host
