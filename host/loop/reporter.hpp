#pragma once

#include "host/reconciling/reconciler.hpp"

namespace trimtab::host {

/// Decides when the cluster gets a report: on a change, and as a heartbeat.
class Reporter {
public:
    /// They go out with the next report that the cluster takes.
    void add(const std::vector<Event>& events);
    /// The report to send now, if any.
    std::optional<Report> due(const Reconciler& reconciler, Seconds now);
    /// The cluster took it. Without this, the next try waits for the heartbeat.
    void delivered();

private:
    std::vector<Event> events_;
    Report last_;  ///< with no ages and no events
    std::int64_t revision_ = -1;
    Seconds heartbeat_at_ = 0;
    bool undelivered_ = false;
};

}  // namespace trimtab::host
