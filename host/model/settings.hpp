#pragma once

#include "trimtab/model.hpp"

namespace trimtab::host {

/// The comments give each key under `[reconciler]`. Counts are at least 1, and times are above 0 unless noted.
struct ReconcilerSettings {
    /// `tick_interval_s`: between two looks at a small cluster.
    Seconds tick_interval = 0.08;
    /// `cluster_timeout_s`: for the cluster to answer one call.
    Seconds cluster_timeout = 5;
    /// `batch_size`: hosts in one launch or termination. A slice is never split.
    std::int64_t batch_size = 50;
    /// `concurrency`: launches under way at each provider, and terminations likewise.
    std::int64_t concurrency = 8;
    /// `list_interval_s`: between two lists of a provider's machines.
    Seconds list_interval = 5;
    /// `list_settle_s`: how far a cloud's list may lag behind a launch. May be 0.
    Seconds list_settle = 10;
    /// `unlisted_timeout_s`: how long such a list may leave out a machine that has not joined. May be 0.
    Seconds unlisted_timeout = 120;
    /// `call_timeout_s`: for one provider call, whose outcome is then unknown.
    Seconds call_timeout = 120;
    /// `launch_timeout_s`: for a launch to yield its machines, repeats included.
    Seconds launch_timeout = 600;
    /// `boot_timeout_s`: for a machine to join.
    Seconds boot_timeout = 1800;
    /// `drain_timeout_s`: for the answer to a drain, and for a drained node without work to leave.
    Seconds drain_timeout = 30;
    /// `terminate_timeout_s`: for a terminated machine to leave the list, before it is terminated again.
    Seconds terminate_timeout = 300;
    /// `rejoin_grace_s`: for a machine to come back once the cluster has forgotten its node. May be 0.
    Seconds rejoin_grace = 120;
    /// `min_age_s`: a node that joined more recently is never idle. May be 0.
    Seconds min_age = 5;
    /// `drain_alarm_s`: a drain that takes longer raises an alarm.
    Seconds drain_alarm = 300;
    /// `wait_alarm_s`: so does waiting work of which none has started for this long, or for three boots if longer.
    Seconds wait_alarm = 600;
    /// Top-level `force_after_s`: a node that has drained for this long is terminated though busy. May be 0.
    std::optional<Seconds> force_after;
    /// Top-level `orphan_timeout_s`: the workers are terminated once the cluster has been unreachable for this long.
    std::optional<Seconds> orphan_timeout;

    bool operator==(const ReconcilerSettings&) const = default;
};

}  // namespace trimtab::host
