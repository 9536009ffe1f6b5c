#include "host/simulation/simulation.hpp"

#include <spdlog/spdlog.h>

#include "host/loop/control_loop.hpp"
#include "host/planning/planner.hpp"
#include "host/simulation/watched_provider.hpp"
#include "host/simulation/words.hpp"
#include "host/simulation/world.hpp"

namespace trimtab::host {
namespace {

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
          world_(scenario, plugins.policy, seed, agenda_, recorder_),
          planner_(plugins.policy, plugins.scorers, world_.services("planner")),
          connector_(configure_cluster(scenario.config, *plugins.cluster, world_.services("cluster"))) {
        for (const Blueprint& blueprint : plugins.providers) {
            auto made =
                configure_provider(scenario.config, blueprint, world_.services("provider " + blueprint.instance_name));
            providers_.try_emplace(made.name, std::move(made.provider), recorder_);
        }
    }

    SimulationOutcome run() {
        ControlLoop loop(loop_parts());
        for (;;) {
            const Seconds next = std::min(agenda_.next(), world_.next_tick());
            if (next > world_.end()) break;
            agenda_.advance_to(next);
            note_finish();
            if (world_.next_tick() <= next) world_.tick(loop);
        }
        agenda_.advance_to(world_.end());
        return outcome(loop.status().counters);
    }

private:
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
        world_.planned(plan);
        recorder_.planned(rules, snapshot, plan);
        return plan;
    }

    void log(const Event& event) {
        spdlog::debug("{} {}", clock_text(agenda_.elapsed()), event.message);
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
    World world_;
    Planner planner_;
    std::unique_ptr<Cluster> connector_;
    std::map<std::string, WatchedProvider> providers_;
    MemoryJournal journal_;
    bool finished_ = false;
};

}  // namespace

SimulationOutcome simulate(const Scenario& scenario, const Blueprints& plugins, std::uint64_t seed) {
    return Simulation(scenario, plugins, seed).run();
}

}  // namespace trimtab::host
