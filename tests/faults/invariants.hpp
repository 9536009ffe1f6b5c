// The invariants that hold at every step, checked against what the fake cloud and cluster know. See docs/testing.md.
#pragma once

#include "tests/support/rig.hpp"

namespace trimtab::test {

namespace invariant {
inline constexpr std::string_view limits = "limits are kept";
inline constexpr std::string_view max_workers = "max_workers is kept";
inline constexpr std::string_view launched_once = "nothing is launched twice";
inline constexpr std::string_view launched_for_work = "no refused launch outlives its demand";
inline constexpr std::string_view busy_nodes_stay = "no busy node is terminated";
inline constexpr std::string_view drained_first = "no live node is terminated undrained";
inline constexpr std::string_view deadline_first = "a forced node is sent its deadline";
inline constexpr std::string_view gangs_not_drained = "no bundle's node is drained";
inline constexpr std::string_view not_cut_off = "a replacement cuts off only restartable work";
inline constexpr std::string_view disturbed_nodes = "limits.disturbed_nodes is kept";
inline constexpr std::string_view plugins_answer = "no strategy or plan fails";
inline constexpr std::string_view cordons_lifted = "no cordon keeps work waiting";
inline constexpr std::string_view no_flapping = "steady work leaves the fleet alone";
inline constexpr std::string_view served = "feasible demand is served";
inline constexpr std::string_view no_leak = "no machine is leaked";
inline constexpr std::string_view quiet = "the loop goes quiet";
}  // namespace invariant

/// No node is released sooner, written timeout or learned, unless it is cordoned.
inline constexpr Seconds least_idle_timeout = 6;

/// Ends a run. It is no std::exception, so the loop does not catch it.
struct Violation {
    std::string_view invariant;
    std::string details;
};

/// Whether only its cordon keeps some of the demand off the node.
bool blocks_work(const Member& node, const std::vector<Demand>& demand);

/// Each request fits hosts of one size only, and is counted as a whole one. That makes demand a count of hosts.
class InvariantChecker {
public:
    explicit InvariantChecker(Rig& rig) : rig_(rig) {}

    /// Before each tick, with the time that has passed on the loop's clock.
    void review(Seconds passed);
    void reconfigured(const host::Rules& before);
    void restarted();
    void journal_lost();
    /// A machine may be hidden for longer than the loop is told to wait, so no count of its launches can be relied on.
    void assumption_broken() { launches_checked_ = false; }
    bool launches_checked() const { return launches_checked_; }

    /// The launch is in the journal or at the cloud.
    void decided(const std::string& key, const NodeType& type);
    /// `throttled`: the cloud did nothing, and the loop is told so at once.
    void attempted(const Operation& launch, bool throttled);
    void made(const FakeCloud& cloud, const Operation& launch, const std::vector<Machine>& machines);
    void asked_to_terminate(const std::string& machine_id);
    /// The journal has taken these changes.
    void committed(const host::StateChanges& changes);
    /// The machines that the journal has as under replacement.
    const std::map<std::string, host::Removal::Phase>& replacements() const { return replacements_; }
    /// After each tick, once the faults have stopped.
    void check_cordons();
    void asked_to_drain(const Member& node, const Drain& drain);
    /// Nothing can show the loop that the machine is not at work in some other cluster.
    void unverifiable(const std::string& machine_id) { hosts_.at(machine_id).unverifiable = true; }
    bool is_unverifiable(const std::string& machine_id) const { return hosts_.at(machine_id).unverifiable; }
    /// The loop has cause to replace the machine, and the rest of its slice.
    void exempt(const std::string& machine_id);
    /// The cloud says that it is terminated, though it is not.
    void reported_terminated(const std::string& machine_id) { hosts_.at(machine_id).reported_terminated = true; }

private:
    struct Host {
        const FakeCloud* cloud = nullptr;
        NodeType type;
        std::string slice;
        Seconds born = 0;
        std::optional<Seconds> free_since;  ///< nothing until it has joined
        std::optional<Seconds> exempt_since;
        std::optional<Seconds> draining_at;
        bool timed_out_idle = false;
        bool forgotten = false;  ///< it is older than the journal
        bool reported_terminated = false;
        bool unverifiable = false;
        bool sent_deadline = false;
        bool bypassed = false;  ///< it has been cordoned or under replacement, so another may be bought for its work
        std::optional<Seconds> blocking_since;  ///< it is cordoned, and has room for work that waits
    };
    struct Launch {
        Resources size;
        std::int64_t peak_need = 0;       ///< since it was decided
        bool before_first_lists = false;  ///< it was decided before every provider had been listed for a new journal
        bool only_throttled = true;
        bool attempted = false;
        bool predates_lowering = false;
    };

    bool past_force_after(const std::string& machine_id) const;
    bool has_only_restartable_work(const Member& node) const;
    void check_disturbed() const;
    std::vector<const Host*> existing() const;
    std::int64_t waiting(const Resources& size) const;
    /// Whether work of this size runs on an interrupted machine, and so waits for its next home.
    bool is_displaced(const Resources& size) const;
    bool is_interrupted(const std::string& machine_id) const;
    std::int64_t need(const Resources& size) const;
    void check_limits(const NodeType& launched) const;
    void check_max_workers(const NodeType& launched) const;
    void check_need(const FakeCloud& cloud, const NodeType& launched, const Launch& launch) const;

    Rig& rig_;
    Seconds now_ = 0;
    bool launches_checked_ = true;
    std::map<std::string, Host> hosts_;
    std::map<std::string, Launch> launches_;
    std::map<std::string, host::Removal::Phase> replacements_;
    std::map<host::WorkerId, std::string> machines_;  ///< as the journal has them
    /// The most hosts of a size that have been needed since nothing last waited for one. A host may have queued that
    /// long.
    std::map<Resources, std::int64_t> peaks_;
};

}  // namespace trimtab::test
