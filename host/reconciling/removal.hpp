#pragma once

#include <array>

#include "host/model/snapshot.hpp"

namespace trimtab::host {

/// Why a machine may be terminated although the cluster has not shown that its node is gone.
enum class Grounds : std::uint8_t {
    none,
    machine_stopped,  ///< its provider says so
    drained_idle,     ///< its node has drained with no work, and does not exit
    past_deadline,    ///< the user's `force_after_s` has passed, or all of its work is restartable
    orphan_timeout,   ///< the user's `orphan_timeout_s` has passed
    forced_down,      ///< the user has asked for `down --force`
};

/// That a worker is to go, why, and how far that has got. Only Fleet changes it.
struct Removal {
    /// `requested` and `down` are an operator's.
    enum class Reason : std::uint8_t { idle, unneeded, max_workers, replaced, interrupted, other, requested, down };

    enum class Phase : std::uint8_t {
        proposed,  ///< every plan since `since` has wanted it gone
        deferred,  ///< it stays in service: for a gang's bundle, or until its replacement has joined
        decided,   ///< it goes once its work has ended or, if its launch is still open, once it has a machine
        emptied,   ///< and `node` has agreed to drain because it had no work
    };

    Reason reason = Reason::other;
    Phase phase = Phase::decided;
    Seconds since = 0;     ///< `force_after_s` counts from then
    Seconds deadline = 0;  ///< for its replacement to join
    std::string node;
    /// Of a replacement: the first of the workers that go together, who proposed it, and why.
    WorkerId proposal = 0;
    std::string strategy;
    std::string details;
    /// Not stored: after a restart they are established anew, under the settings of then.
    Grounds grounds = Grounds::none;

    bool operator==(const Removal&) const = default;
};

/// These names are stored in journals.
inline constexpr std::array<std::string_view, 8> removal_reason_names{
    "idle", "unneeded", "max_workers", "replaced", "interrupted", "other", "requested", "down"};
inline constexpr std::array<std::string_view, 4> removal_phase_names{"proposed", "deferred", "decided", "emptied"};

}  // namespace trimtab::host
