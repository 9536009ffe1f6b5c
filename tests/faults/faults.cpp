#include "tests/faults/faults.hpp"

#include <fmt/core.h>

#include "tests/support/rig.hpp"

namespace trimtab::test {
namespace {

struct NamedFault {
    Fault fault;
    const char* name;
    double probability;  ///< at each opportunity
};

constexpr auto kinds = std::to_array<NamedFault>({
    {Fault::crash_before_commit, "crash before commit", 0.02},
    {Fault::crash_after_commit, "crash after commit", 0.02},
    {Fault::crash_before_launch, "crash before launch", 0.06},
    {Fault::crash_after_launch, "crash after launch", 0.08},
    {Fault::crash_before_termination, "crash before termination", 0.06},
    {Fault::crash_after_termination, "crash after termination", 0.06},
    {Fault::crash_before_drain, "crash before drain", 0.06},
    {Fault::crash_after_drain, "crash after drain", 0.06},
    {Fault::crash_at_report, "crash at report", 0.01},
    {Fault::journal_lost, "journal lost", 0.4},
    {Fault::journal_unwritable, "journal unwritable", 0.03},
    {Fault::request_lost, "request lost", 0.04},
    {Fault::reply_lost, "reply lost", 0.04},
    {Fault::reply_unknown, "reply unknown", 0.1},
    {Fault::reply_late, "reply late", 0.15},
    {Fault::reply_repeated, "reply repeated", 0.1},
    {Fault::call_throttled, "call throttled", 0.15},
    {Fault::launch_refused, "launch refused", 0.15},
    {Fault::launch_cut_short, "launch cut short", 0.2},
    {Fault::failed_launch_made_machines, "failed launch made machines", 0.1},
    {Fault::promise_broken, "promise broken", 0.1},
    {Fault::list_stale, "list stale", 0.7},
    {Fault::list_partial, "list partial", 0.1},
    {Fault::list_failed, "list failed", 0.08},
    {Fault::machine_never_joins, "machine never joins", 0.1},
    {Fault::machine_vanished, "machine vanished", 0.03},
    {Fault::machine_stopped, "machine stopped", 0.03},
    {Fault::machine_interrupted, "machine interrupted", 0.03},
    {Fault::node_died, "node died", 0.03},
    {Fault::termination_failed, "termination failed", 0.3},
    {Fault::termination_ignored, "termination ignored", 0.1},
    {Fault::drain_lost, "drain lost", 0.2},
    {Fault::drain_refused, "drain refused", 0.2},
    {Fault::drained_nodes_stay, "drained nodes stay", 0.1},
    {Fault::cluster_unreachable, "cluster unreachable", 0.03},
    {Fault::head_restarted, "head restarted", 0.02},
    {Fault::head_moved, "head moved", 0.3},
    {Fault::address_leads_elsewhere, "address leads elsewhere", 0.02},
    {Fault::node_omits_machine_id, "node omits its machine id", 0.15},
    {Fault::force_after_changed, "force_after_s changed", 0.03},
    {Fault::configuration_reloaded, "configuration reloaded", 0.08},
    {Fault::configuration_changed_while_down, "configuration changed while down", 0.4},
    {Fault::clock_set_back, "clock set back", 0.02},
    {Fault::clock_set_forward, "clock set forward", 0.01},
    {Fault::process_paused, "process paused", 0.02},
});
static_assert(kinds.size() == static_cast<std::size_t>(Fault::count));
static_assert(std::ranges::is_sorted(kinds, {}, &NamedFault::fault));

}  // namespace

Tally no_faults() {
    Tally tally;
    for (const NamedFault& kind : kinds) tally[kind.name] = 0;
    return tally;
}

FaultInjector::FaultInjector(std::uint64_t seed, bool traced) : random_(seed), traced_(traced) {
    const double share = one_of({0.3, 0.6, 1.0});
    for (std::size_t index = 0; index < faults; ++index) {
        if (chance(share)) probabilities_[index] = kinds[index].probability * one_of({0.5, 1.0, 2.0});
    }
}

// The standard distributions differ between libraries, and a seed has to replay anywhere.
bool FaultInjector::chance(double probability) {
    return static_cast<double>(random_()) < probability * 0x1p64;
}

std::int64_t FaultInjector::between(std::int64_t least, std::int64_t most) {
    return least + static_cast<std::int64_t>(random_() % (most - least + 1));
}

bool FaultInjector::injects(Fault fault) {
    const auto index = static_cast<std::size_t>(fault);
    if (!chance(probabilities_[index])) return false;
    ++injected_[index];
    if (traced_) fmt::print("    FAULT {}\n", kinds[index].name);
    return true;
}

void FaultInjector::may_crash(Fault fault) {
    if (injects(fault)) throw Crash{};
}

void FaultInjector::add_to(Tally& tally) const {
    for (std::size_t index = 0; index < faults; ++index) tally[kinds[index].name] += injected_[index];
}

void FaultInjector::trace(std::string_view line) const {
    if (traced_) fmt::print("    {}\n", line);
}

}  // namespace trimtab::test
