#pragma once

#include "../common/fleet_reading.hpp"

namespace trimtab::strategies {

/// Learns how long one shape of task takes. A cluster tells of no single task, only how many wait and how much of each
/// node is in use, so a fall in the two together is taken as tasks that have finished. Arrivals hide some of those,
/// which errs towards buying more.
class QueueWatch {
public:
    QueueWatch(Request request, Seconds now) : request_(std::move(request)), seen_(now), last_waited_(now) {}

    void see(const FleetView& fleet, std::int64_t waiting);

    /// The slots that are known to work on this queue, and that will take more of it.
    double serving() const { return serving_; }
    /// The mean duration; nothing until a task has been seen to start.
    std::optional<Seconds> duration() const;
    /// For how long tasks have waited, and others run, without any finishing.
    Seconds stalled_for() const { return seen_ - progressed_; }
    Seconds last_waited() const { return last_waited_; }

private:
    Request request_;
    Seconds seen_;
    Seconds last_waited_;
    Seconds progressed_ = 0;
    std::int64_t waiting_ = 0;
    double in_use_ = 0;   ///< what the tasks' share of the nodes amounts to, in requests of this shape
    double started_ = 0;  ///< out of the queue; usage beyond that is other work's
    double serving_ = 0;
    // Both fade, so that the latest tasks count most.
    Seconds time_run_ = 0;
    double finished_ = 0;
};

}  // namespace trimtab::strategies
