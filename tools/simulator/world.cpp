#include "tools/simulator/world.hpp"

#include <fmt/core.h>

#include <random>

namespace trimtab::tools {
namespace {

/// How long the loop goes without a tick while something is under way, and while nothing is.
constexpr Seconds unsettled_gap = 5;
constexpr Seconds settled_gap = 60;
/// How long a run with no set duration goes on when work waits and none runs.
constexpr Seconds patience = 3600;
constexpr std::int64_t max_machines = 20'000;

/// The plan does nothing and has no room for any shape of waiting work, and no back-off is about to change that.
bool is_helpless(const Snapshot& snapshot, const Plan& plan) {
    if (!plan.launch.empty() || !plan.terminate.empty() || !snapshot.failures.empty()) return false;
    if (!snapshot.frozen_types.empty() || !snapshot.paused_types.empty() || snapshot.recent_launches > 0) return false;
    if (std::ranges::any_of(snapshot.demand, &WaitingDemand::held)) return false;
    std::set<std::pair<WorkRef::Kind, std::uint32_t>> unmet;
    for (const Unmet& row : plan.unmet) {
        if (row.work.is_real()) unmet.emplace(row.work.kind, row.work.index);
    }
    return !unmet.empty() && unmet.size() == snapshot.demand.size() + snapshot.gangs.size();
}

World& world_of(void* context) {
    return *static_cast<World*>(context);
}

}  // namespace

std::uint64_t seed_for(std::uint64_t seed, std::string_view part) {
    std::vector<std::uint32_t> words{static_cast<std::uint32_t>(seed), static_cast<std::uint32_t>(seed >> 32)};
    for (const unsigned char letter : part) words.push_back(letter);
    std::seed_seq sequence(words.begin(), words.end());
    return std::mt19937_64(sequence)();
}

World::World(const Scenario& scenario, const PluginSpec& ray_policy, const PluginSpec& own_policy, std::uint64_t seed,
             EventQueue& event_queue, Recorder& recorder)
    : scenario_(scenario),
      seed_(seed),
      event_queue_(event_queue),
      recorder_(recorder),
      tick_schedule_(event_queue, scenario.cluster.report_period),
      cluster_(scenario, Placer(ray_policy, services("ray")), PolicyCaller(own_policy, services("policy")),
               seed_for(seed, "node ids"), event_queue, recorder, [this] { tick_schedule_.news(); }),
      extension_(make_extension()) {
    for (const Workload& workload : scenario.workloads) {
        const auto index = static_cast<std::uint32_t>(feeds_.size());
        feed(feeds_.emplace_back(Feed{workload.open(seed_for(seed, "workload " + workload.name)), index}));
    }
}

Services World::services(std::string_view part) {
    const auto extension = [this](std::string_view id) -> const void* {
        return id == TRIMTAB_SIMULATOR_EXTENSION ? &extension_ : nullptr;
    };
    return {.now = [this] { return event_queue_.now(); },
            .wake = [this] { tick_schedule_.wake(); },
            .extension = extension,
            .seed = seed_for(seed_, part)};
}

trimtab_simulator World::make_extension() {
    return {
        .struct_size = TRIMTAB_SIMULATOR_SIZE,
        .start = event_queue_.start(),
        .context = this,
        .wake_at =
            [](void* context, double time) {
                World& world = world_of(context);
                world.event_queue_.at(time, [&world] { world.tick_schedule_.wake(); });
            },
        .machine_up =
            [](void* context, const trimtab_machine* machine, const trimtab_node_type* type, double time) {
                world_of(context).machine_up(detail::copy(machine), detail::copy(type), time);
            },
        .machine_down =
            [](void* context, trimtab_str id, double time) {
                World& world = world_of(context);
                world.event_queue_.at(time, [&world, id = detail::copy(id)] { world.machine_down(id); });
            },
        .machine_interrupted = [](void* context, const trimtab_machine* machine,
                                  double time) { world_of(context).machine_interrupted(detail::copy(machine), time); },
        .cluster = &detail::ClusterBinding::table,
        .cluster_instance = static_cast<Cluster*>(&cluster_)};
}

void World::machine_up(const Machine& machine, const NodeType& type, Seconds joins) {
    recorder_.machine_up(machine.id, type.name);
    cluster_.boot(machine, type, joins);
}

void World::machine_interrupted(const Machine& machine, Seconds deadline) {
    ++preemptions_;
    recorder_.note(Moment::Kind::preempt, machine.node_type, 1);
    interrupted_.insert(machine.id);
    event_queue_.at(deadline, [this, id = machine.id] { machine_down(id); });
}

void World::machine_down(const std::string& id) {
    interrupted_.erase(id);
    cluster_.halt(id);
    recorder_.machine_down(id);
}

/// Only a workload's next arrival is in the event queue.
void World::feed(Feed& source) {
    source.due = source.arrivals();
    if (source.due) {
        event_queue_.at(event_queue_.start() + source.due->time, [this, &source] { arrive(source); });
    } else {
        ++feeds_spent_;
    }
}

void World::arrive(Feed& source) {
    const Workload& workload = scenario_.workloads[source.workload];
    if (tally().submitted == max_scenario_tasks) {
        throw InputError(
            fmt::format("workloads.{}: a scenario has at most {} tasks", workload.name, max_scenario_tasks));
    }
    if (!std::exchange(source.announced, true)) {
        recorder_.note(Moment::Kind::arrive, workload.name, workload.tasks.value_or(0), workload.summary);
    }
    cluster_.scheduler().submit(*source.due, source.workload);
    feed(source);
}

void World::planned(const Snapshot& snapshot, const Plan& plan) {
    recorder_.planned(snapshot, plan);
    helpless_since_ = is_helpless(snapshot, plan) ? std::min(helpless_since_, event_queue_.now()) : never;
    for (const Node& node : snapshot.nodes) {
        if (node.worker == 0 || node.state != Node::State::running) continue;
        last_expiry_ =
            std::max(last_expiry_, snapshot.now + std::min(node.idle_timeout, max_scenario_time) - node.idle);
    }
}

void World::tick(ControlLoop& loop) {
    const Seconds now = event_queue_.now();
    tick_schedule_.begin_tick(scenario_.cluster.tick_cost(recorder_.machines()));
    const std::int64_t plans = loop.plans();
    tick_schedule_.wake_at(loop.tick(now));
    if (loop.plans() != plans) planned(loop.snapshot(), loop.plan());
    if (recorder_.machines() > max_machines) {
        scenario_.variants.front().config.source.fail(
            fmt::format("a simulation has at most {} machines at once; set a lower max_workers", max_machines));
    }
    cluster_.set_backlog_stands(now - helpless_since_ >= settled_gap);
    const bool settled = cluster_.settled() && interrupted_.empty() && loop.snapshot().headroom.empty();
    tick_schedule_.look_after(now + (settled ? settled_gap : unsettled_gap));
}

Seconds World::end() const {
    if (scenario_.duration) return event_queue_.start() + *scenario_.duration;
    if (feeds_spent_ == feeds_.size() && tally().hopeless > 0) {
        return std::max(event_queue_.now(), tally().last_result + patience);
    }
    if (!nothing_to_run()) return never;
    if (tally().waiting > 0) return tally().last_change + patience;
    if (recorder_.machines() == 0) return event_queue_.now();
    return std::max(tally().last_change, last_expiry_) + 2 * settled_gap;
}

}  // namespace trimtab::tools
