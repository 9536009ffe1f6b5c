#include "tools/simulator/simulation.hpp"

#include <spdlog/spdlog.h>

#include "host/config/node_types.hpp"
#include "host/loading/settings.hpp"
#include "host/loop/control_loop.hpp"
#include "host/loop/strategies.hpp"
#include "planner/planner.hpp"
#include "tools/simulator/history.hpp"
#include "tools/simulator/watched_provider.hpp"
#include "tools/simulator/words.hpp"
#include "tools/simulator/world.hpp"

namespace trimtab::tools {
namespace {

/// A run in which work waits is not given up until this long after its last change of configuration.
constexpr Seconds wait_after_change = 3600;
/// A backlog can outlast any patience, though each time in a scenario is bounded.
constexpr Seconds longest_run = 1000 * 86'400;
constexpr std::uint64_t steps_between_progress = 64;

/// The configuration as the cloud sees it.
Config with_all_on_sale(Config config, const Variant& variant) {
    add_missing_types(config.rules.node_types, variant.on_sale);
    return config;
}

/// A change can add a type, but not take one away.
const Rules& types_ever_bought(const Variant& variant) {
    return variant.changes.empty() ? variant.config.rules : variant.changes.back().config.rules;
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
    Simulation(const Scenario& scenario, const Variant& variant, const SimulationPlugins& plugins, std::uint64_t seed,
               EventLog* log)
        : scenario_(scenario),
          variant_(variant),
          seed_(seed),
          event_queue_(scenario.start),
          recorder_(event_queue_, types_ever_bought(variant), log),
          world_(scenario, plugins.ray_policy, plugins.policy, seed, event_queue_, recorder_),
          planner_(plugins.policy, plugins.scorers, [this](const std::string& name) { return world_.services(name); }),
          strategies_(plugins.strategies,
                      [this](const std::string& name) { return world_.services("strategy " + name); }),
          connector_(configure_cluster(variant.config, *plugins.cluster, world_.services("cluster"))) {
        const Config cloud = with_all_on_sale(variant.config, variant);
        for (const PluginSpec& spec : plugins.providers) {
            auto made = configure_provider(cloud, spec, world_.services("provider " + spec.instance_name));
            providers_.try_emplace(made.name, std::move(made.provider), declared_types(cloud, made.name), recorder_);
        }
    }

    SimulationOutcome run(const ProgressSink& on_progress) {
        ControlLoop loop(loop_parts());
        for (const Change& change : variant_.changes) {
            event_queue_.at(event_queue_.start() + change.time, [this, &change, &loop] { apply(change, loop); });
        }
        for (std::uint64_t step = 0;; ++step) {
            const Seconds next = std::min(event_queue_.next(), world_.next_tick());
            if (next > end()) break;
            advance_to(next);
            note_finish();
            if (world_.next_tick() <= next) world_.tick(loop);
            if (step % steps_between_progress == 0) on_progress(progress());
        }
        advance_to(end());
        return outcome(loop.status().counters);
    }

private:
    Seconds end_of_time() const { return event_queue_.start() + longest_run; }

    Seconds end() const {
        const Seconds end = std::min(world_.end(), end_of_time());
        if (scenario_.duration || variant_.changes.empty() || world_.work_done()) return end;
        return std::max(end, event_queue_.start() + variant_.changes.back().time + wait_after_change);
    }

    void advance_to(Seconds time) {
        while (event_queue_.start() + history_.next() < time) history_.add(sample(history_.next()));
        event_queue_.advance_to(time);
        history_.note_waiting(tally().waiting);
    }

    Sample sample(Seconds time) {
        Sample sample = recorder_.sample(time);
        sample.waiting = tally().waiting;
        sample.running = tally().running;
        sample.restarted = tally().restarted;
        return sample;
    }

    Progress progress() {
        std::int64_t tasks = 0;
        for (const Workload& workload : scenario_.workloads) {
            if (!workload.tasks) return {event_queue_.elapsed(), tally().completed};
            tasks += *workload.tasks;
        }
        return {event_queue_.elapsed(), tally().completed, tasks};
    }

    void apply(const Change& change, ControlLoop& loop) {
        recorder_.note(Moment::Kind::change, "", 1, change.summary);
        loop.set_rules(change.config.rules);
        loop.set_settings(change.config.reconciler);
        world_.services("loop").wake();
    }

    ControlLoop::Parts loop_parts() {
        ControlLoop::Parts parts{
            .rules = variant_.config.rules,
            .settings = variant_.config.reconciler,
            .advise = [this](const auto&... round) { return strategies_.advise(round...); },
            .plan = [this](const Rules& rules, const Snapshot& snapshot) { return plan(rules, snapshot); },
            .cluster = connector_.get(),
            .journal = &journal_,
            .seed = seed_for(seed_, "loop"),
            .log = [this](const Event& event) { log(event); },
            .decided = [this](const ScalingDecision& decision) { recorder_.decided(decision); }};
        for (auto& [name, provider] : providers_) parts.providers[name] = &provider;
        return parts;
    }

    Plan plan(const Rules& rules, const Snapshot& snapshot) {
        const bool explain = recorder_.wants_explanation();
        return planner_.plan(rules, snapshot, explain ? Planner::Explain::yes : Planner::Explain::no);
    }

    void log(const Event& event) {
        spdlog::debug("{} {}", clock_text(event_queue_.elapsed()), event.message);
        if (event.level == Level::error) recorder_.note(Moment::Kind::alarm, "", 1, event.message);
    }

    const Scheduler::Tally& tally() { return world_.tally(); }

    void note_finish() {
        if (finished_ || !world_.work_done()) return;
        finished_ = true;
        recorder_.note(Moment::Kind::finish, "", tally().completed);
    }

    SimulationOutcome outcome(const Counters& counters) {
        using enum SimulationOutcome::Ending;
        SimulationOutcome outcome = recorder_.outcome();
        std::vector<Seconds> waits = world_.waits();
        outcome.seed = seed_;
        const bool timed = scenario_.duration || event_queue_.now() == end_of_time();
        outcome.ending = finished_ ? done : timed ? time_up : stalled;
        outcome.submitted = tally().submitted;
        outcome.completed = tally().completed;
        outcome.restarted = tally().restarted;
        outcome.wait_median = percentile(waits, 50);
        outcome.wait_p95 = percentile(waits, 95);
        outcome.wait_max = percentile(waits, 100);
        outcome.ticks = counters.ticks;
        outcome.lost_work = tally().lost_work;
        outcome.preemptions = world_.preemptions();
        outcome.history = history_.samples();
        outcome.history.push_back(sample(event_queue_.elapsed()));
        add_utilisation(outcome);
        return outcome;
    }

    void add_utilisation(SimulationOutcome& outcome) const {
        for (const auto& [resource, usage] : world_.usage()) {
            const double total = usage.total.area(event_queue_.now());
            if (total <= 0) continue;
            const double share = outcome.shares_used[resource] = usage.used.area(event_queue_.now()) / total;
            outcome.utilisation = std::max(outcome.utilisation, share);
        }
    }

    const Scenario& scenario_;
    const Variant& variant_;
    std::uint64_t seed_;
    EventQueue event_queue_;
    Recorder recorder_;
    History history_;
    World world_;
    PackingPlanner planner_;
    Strategies strategies_;
    std::unique_ptr<Cluster> connector_;
    std::map<std::string, WatchedProvider> providers_;
    MemoryJournal journal_;
    bool finished_ = false;
};

}  // namespace

SimulationPlugins checked_plugins(const Variant& variant, PluginRegistry& registry) {
    const Value as_ray = Value::table({{"pack_gpus", false}});
    SimulationPlugins plugins{specs_of(variant.config, registry),
                              make_spec(*registry.load(policy_kind.name, "hybrid").component, as_ray, {})};
    for (const PluginSpec& provider : plugins.providers) {
        configure_provider(with_all_on_sale(variant.config, variant), provider, {});
        for (const Change& change : variant.changes) {
            configure_provider(with_all_on_sale(change.config, variant), provider, {});
        }
    }
    return plugins;
}

SimulationOutcome simulate(const Scenario& scenario, const Variant& variant, const SimulationPlugins& plugins,
                           std::uint64_t seed, const ProgressSink& on_progress, EventLog* log) {
    return Simulation(scenario, variant, plugins, seed, log).run(on_progress);
}

}  // namespace trimtab::tools
