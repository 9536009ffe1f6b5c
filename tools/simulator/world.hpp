#pragma once

#include "host/config/plugin_specs.hpp"
#include "host/loop/control_loop.hpp"
#include "tools/simulator/scenario.hpp"
#include "tools/simulator/simulated_cluster.hpp"
#include "tools/simulator/tick_schedule.hpp"
#include "trimtab/draft/simulator.h"

namespace trimtab::tools {

/// Each part draws from a stream of its own, so that changing one leaves the luck of the others as it was.
std::uint64_t seed_for(std::uint64_t seed, std::string_view part);

/// All that surrounds the simulated loop: the arriving work, the cluster, the cloud's way in, and the pace of ticks.
class World {
public:
    /// The scenario, the event queue and the recorder must outlive it.
    World(const Scenario& scenario, const PluginSpec& ray_policy, const PluginSpec& own_policy, std::uint64_t seed,
          EventQueue& event_queue, Recorder& recorder);
    World(const World&) = delete;
    World& operator=(const World&) = delete;

    /// For a plugin that lives in this world.
    Services services(std::string_view part);

    Seconds next_tick() const { return tick_schedule_.next(); }
    void tick(ControlLoop& loop);

    /// No work waits or is yet to come, and none runs but endless actors.
    bool work_done() const { return nothing_to_run() && tally().waiting == 0; }
    /// When the run ends, unless something happens first.
    Seconds end() const;

    const Scheduler::Tally& tally() const { return cluster_.scheduler().tally(); }
    const Usage& usage() const { return cluster_.scheduler().usage(); }
    std::vector<Seconds> waits() const { return cluster_.scheduler().waits(); }
    /// Machines that the cloud has given notice.
    std::int64_t preemptions() const { return preemptions_; }

private:
    struct Feed {
        Arrivals arrivals;
        std::uint32_t workload = 0;
        bool announced = false;
        std::optional<Arrival> due;
    };

    trimtab_simulator make_extension();
    void planned(const Snapshot& snapshot, const Plan& plan);
    void machine_up(const Machine& machine, const NodeType& type, Seconds joins);
    void machine_interrupted(const Machine& machine, Seconds deadline);
    void machine_down(const std::string& id);
    void feed(Feed& source);
    void arrive(Feed& source);
    bool nothing_to_run() const { return feeds_spent_ == feeds_.size() && tally().running == tally().endless; }

    const Scenario& scenario_;
    std::uint64_t seed_;
    EventQueue& event_queue_;
    Recorder& recorder_;
    TickSchedule tick_schedule_;
    SimulatedCluster cluster_;
    trimtab_simulator extension_;
    Seconds last_expiry_ = 0;         ///< of any worker's idle timeout, if none has work from the latest plan on
    Seconds helpless_since_ = never;  ///< every plan since then has had nothing for any waiting work
    std::deque<Feed> feeds_;
    std::size_t feeds_spent_ = 0;
    std::set<std::string> interrupted_;  ///< machines under notice
    std::int64_t preemptions_ = 0;
};

}  // namespace trimtab::tools
