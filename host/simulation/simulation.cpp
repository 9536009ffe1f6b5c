#include "host/simulation/simulation.hpp"

#include <spdlog/spdlog.h>

#include <random>

#include "host/loop/control_loop.hpp"
#include "host/planning/planner.hpp"
#include "host/simulation/pacer.hpp"
#include "host/simulation/simulated_cluster.hpp"
#include "host/simulation/watched_provider.hpp"
#include "host/simulation/words.hpp"
#include "trimtab/draft/simulator.h"

namespace trimtab::host {
namespace {

/// How long the loop goes without a tick while something is under way, and while nothing is.
constexpr Seconds unsettled_gap = 5;
constexpr Seconds settled_gap = 60;
/// How long a run with no set duration goes on when tasks wait and none runs.
constexpr Seconds patience = 3600;

/// Each part draws from a stream of its own, so that changing one leaves the luck of the others as it was.
std::uint64_t seed_for(std::uint64_t seed, std::string_view part) {
    std::vector<std::uint32_t> words{static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32)};
    for (const unsigned char letter : part) words.push_back(letter);
    std::seed_seq sequence(words.begin(), words.end());
    return std::mt19937_64(sequence)();
}

/// By the nearest rank.
Seconds percentile(std::vector<Seconds>& times, std::int64_t percent) {
    if (times.empty()) return 0;
    const auto rank = times.begin() + (std::ssize(times) * percent + 99) / 100 - 1;
    std::ranges::nth_element(times, rank);
    return *rank;
}

class Simulation {
public:
    Simulation(const Scenario& scenario, const Blueprints& plugins, std::uint64_t seed)
        : scenario_(scenario),
          seed_(seed),
          recorder_(agenda_, scenario.config.rules),
          pacer_(agenda_, scenario.cluster.report_period),
          cluster_(scenario.cluster, Placer(plugins.policy, services("policy")), agenda_, recorder_,
                   [this] { pacer_.news(); }),
          extension_(make_extension()),
          planner_(plugins.policy, plugins.scorers, services("planner")),
          connector_(configure_cluster(scenario.config, *plugins.cluster, services("cluster"))) {
        for (const Blueprint& blueprint : plugins.providers) {
            auto made = configure_provider(scenario.config, blueprint, services("provider " + blueprint.instance_name));
            providers_.try_emplace(made.name, std::move(made.provider), recorder_);
        }
        for (const Workload& workload : scenario.workloads) {
            feed(feeds_.emplace_back(Feed{workload.open(seed_for(seed, "workload " + workload.name)), &workload}));
        }
    }

    SimulationOutcome run() {
        ControlLoop loop(loop_parts());
        for (;;) {
            const Seconds next = std::min(agenda_.next(), pacer_.next());
            if (next > end()) break;
            agenda_.advance_to(next);
            note_finish();
            if (pacer_.next() <= next) tick(loop);
        }
        agenda_.advance_to(end());
        return outcome(loop.status().counters);
    }

private:
    struct Feed {
        Arrivals arrivals;
        const Workload* unannounced = nullptr;
        std::optional<Arrival> due;
    };

    Services services(std::string_view part) {
        const auto extension = [this](std::string_view id) -> const void* {
            return id == TRIMTAB_SIMULATOR_EXTENSION ? &extension_ : nullptr;
        };
        return {.now = [this] { return agenda_.now(); },
                .wake = [this] { pacer_.wake(); },
                .extension = extension,
                .seed = seed_for(seed_, part)};
    }

    static Simulation& self(void* context) { return *static_cast<Simulation*>(context); }

    trimtab_simulator make_extension() {
        return {.struct_size = TRIMTAB_SIMULATOR_SIZE,
                .start = Agenda::start,
                .context = this,
                .wake_at = [](void* context, double time) { self(context).wake_at(time); },
                .machine_up =
                    [](void* context, const trimtab_machine* machine, const trimtab_node_type* type, double time) {
                        self(context).machine_up(detail::copy(machine), detail::copy(type), time);
                    },
                .machine_down = [](void* context, trimtab_str id,
                                   double time) { self(context).machine_down(detail::copy(id), time); },
                .cluster = &detail::ClusterBinding::table,
                .cluster_instance = static_cast<Cluster*>(&cluster_)};
    }

    void wake_at(Seconds time) {
        agenda_.at(time, [this] { pacer_.wake(); });
    }

    void machine_up(const Machine& machine, const NodeType& type, Seconds joins) {
        recorder_.machine_up(machine.id, type.name);
        cluster_.boot(machine, type, joins);
    }

    void machine_down(const std::string& id, Seconds time) {
        agenda_.at(time, [this, id] {
            recorder_.machine_down(id);
            cluster_.halt(id);
        });
    }

    /// Only a workload's next task is on the agenda.
    void feed(Feed& source) {
        source.due = source.arrivals();
        if (!source.due) {
            ++feeds_spent_;
            return;
        }
        agenda_.at(Agenda::start + source.due->time, [this, &source] {
            if (const Workload* workload = std::exchange(source.unannounced, nullptr)) {
                recorder_.note(Moment::Kind::arrive, workload->name, workload->tasks, workload->summary);
            }
            cluster_.scheduler().submit(*source.due->request, source.due->duration);
            feed(source);
        });
    }

    ControlLoop::Parts loop_parts() {
        ControlLoop::Parts parts{
            .rules = scenario_.config.rules,
            .settings = scenario_.config.reconciler,
            .plan = [this](const Rules& rules, const Snapshot& snapshot) { return plan(rules, snapshot); },
            .cluster = connector_.get(),
            .journal = &journal_,
            .seed = seed_for(seed_, "loop"),
            .log = [this](const Event& event) { log(event); }};
        for (auto& [name, provider] : providers_) parts.providers[name] = &provider;
        return parts;
    }

    Plan plan(const Rules& rules, const Snapshot& snapshot) {
        const bool explain = recorder_.wants_explanation();
        Plan plan = planner_.plan(rules, snapshot, explain ? Planner::Explain::yes : Planner::Explain::no);
        if (!plan.terminate.empty()) pacer_.confirm();
        recorder_.planned(rules, snapshot, plan);
        return plan;
    }

    void log(const Event& event) {
        spdlog::debug("{} {}", clock_text(agenda_.elapsed()), event.message);
        if (event.level == Level::error) recorder_.note(Moment::Kind::alarm, "", 1, event.message);
    }

    void tick(ControlLoop& loop) {
        const Seconds now = agenda_.now();
        pacer_.begin_tick();
        loop.tick(now);
        const Rules& rules = loop.rules();
        const bool settled = cluster_.settled() && rules.headroom.empty();
        // A node that falls idle is no news, so the next tick has to find it before its timeout.
        const Seconds gap =
            settled ? std::clamp(std::ranges::min(idle_timeouts()), unsettled_gap, settled_gap) : unsettled_gap;
        pacer_.look_after(std::min(now + gap, cluster_.next_idle_timeout(rules)));
    }

    std::vector<Seconds> idle_timeouts() const {
        const Rules& rules = scenario_.config.rules;
        std::vector<Seconds> timeouts{rules.idle_timeout};
        for (const NodeType& type : rules.node_types) timeouts.push_back(rules.idle_timeout_of(type.name));
        return timeouts;
    }

    const Scheduler::Tally& tally() { return cluster_.scheduler().tally(); }
    bool nothing_to_run() { return feeds_spent_ == feeds_.size() && tally().running == 0; }

    void note_finish() {
        if (finished_ || !nothing_to_run() || tally().waiting > 0) return;
        finished_ = true;
        recorder_.note(Moment::Kind::finish, "", tally().completed);
    }

    /// When the run ends, unless something happens first.
    Seconds end() {
        if (scenario_.duration) return Agenda::start + *scenario_.duration;
        if (!nothing_to_run()) return never;
        if (tally().waiting > 0) return tally().last_change + patience;
        if (recorder_.machines() == 0) return agenda_.now();
        const Seconds winding_down = std::min(std::ranges::max(idle_timeouts()), max_scenario_time) + 2 * settled_gap;
        return tally().last_change + winding_down;
    }

    SimulationOutcome outcome(const Counters& counters) {
        using enum SimulationOutcome::Ending;
        SimulationOutcome outcome = recorder_.outcome();
        std::vector<Seconds> waits = cluster_.scheduler().waits();
        outcome.seed = seed_;
        outcome.ending = finished_ ? done : scenario_.duration ? time_up : stalled;
        outcome.submitted = tally().submitted;
        outcome.completed = tally().completed;
        outcome.restarted = tally().restarted;
        outcome.wait_median = percentile(waits, 50);
        outcome.wait_p95 = percentile(waits, 95);
        outcome.wait_max = percentile(waits, 100);
        outcome.ticks = counters.ticks;
        return outcome;
    }

    const Scenario& scenario_;
    std::uint64_t seed_;
    Agenda agenda_;
    Recorder recorder_;
    Pacer pacer_;
    SimulatedCluster cluster_;
    trimtab_simulator extension_;
    Planner planner_;
    std::unique_ptr<Cluster> connector_;
    std::map<std::string, WatchedProvider> providers_;
    MemoryJournal journal_;
    std::deque<Feed> feeds_;
    std::size_t feeds_spent_ = 0;
    bool finished_ = false;
};

}  // namespace

SimulationOutcome simulate(const Scenario& scenario, const Blueprints& plugins, std::uint64_t seed) {
    return Simulation(scenario, plugins, seed).run();
}

}  // namespace trimtab::host
