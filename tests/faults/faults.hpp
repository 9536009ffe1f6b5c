// The faults, and what decides when each is injected.
#pragma once

#include <array>
#include <map>
#include <random>
#include <string>
#include <vector>

namespace trimtab::test {

enum class Fault : std::uint8_t {
    crash_before_commit,
    crash_after_commit,
    crash_before_launch,
    crash_after_launch,
    crash_before_termination,
    crash_after_termination,
    crash_before_drain,
    crash_after_drain,
    crash_at_report,
    journal_lost,
    journal_unwritable,
    request_lost,
    reply_lost,
    reply_unknown,
    reply_late,
    reply_repeated,
    call_throttled,
    launch_refused,
    launch_cut_short,
    failed_launch_made_machines,
    promise_broken,
    list_stale,
    list_partial,
    list_failed,
    machine_never_joins,
    machine_vanished,
    machine_stopped,
    machine_interrupted,
    node_died,
    termination_failed,
    termination_ignored,
    drain_lost,
    drain_refused,
    drained_nodes_stay,
    cluster_unreachable,
    head_restarted,
    head_moved,
    address_leads_elsewhere,
    node_omits_machine_id,
    force_after_changed,
    configuration_reloaded,
    configuration_changed_while_down,
    clock_set_back,
    clock_set_forward,
    process_paused,
    count,
};

/// How often each thing happened, by its name.
using Tally = std::map<std::string, std::int64_t, std::less<>>;

/// Every fault at zero.
Tally no_faults();

/// All of a run's randomness, and its record of what happened.
class FaultInjector {
public:
    /// Each seed leaves out some of the faults, so that the others get further than they would among all.
    FaultInjector(std::uint64_t seed, bool traced);

    bool chance(double probability);
    std::int64_t between(std::int64_t least, std::int64_t most);
    template <class Item>
    Item one_of(std::initializer_list<Item> items) {
        return items.begin()[between(0, std::ssize(items) - 1)];
    }

    /// Call this only where the fault would take effect, since it is counted.
    bool injects(Fault fault);
    /// Throws Crash if the fault is injected.
    void may_crash(Fault fault);
    void stop_faults() { probabilities_.fill(0); }
    void add_to(Tally& tally) const;

    bool traced() const { return traced_; }
    void trace(std::string_view line) const;

private:
    static constexpr auto faults = static_cast<std::size_t>(Fault::count);

    std::mt19937_64 random_;
    bool traced_;
    std::array<double, faults> probabilities_{};
    std::array<std::int64_t, faults> injected_{};
};

}  // namespace trimtab::test
