#include "host/loop/reporter.hpp"

namespace trimtab::host {
namespace {

constexpr Seconds heartbeat = 1;
constexpr std::ptrdiff_t most_events = 100;

Report without_ages(Report report) {
    for (PendingHost& host : report.pending) host.age = 0;
    for (Failure& failure : report.failures) failure.age = 0;
    return report;
}

}  // namespace

void Reporter::add(const std::vector<Event>& events) {
    events_.insert(events_.end(), events.begin(), events.end());
    if (std::ssize(events_) > most_events) events_.erase(events_.begin(), events_.end() - most_events);
}

std::optional<Report> Reporter::due(const Reconciler& reconciler, Seconds now) {
    const bool must = now >= heartbeat_at_ || (!undelivered_ && !events_.empty());
    if (!must && (undelivered_ || reconciler.revision() == revision_)) return std::nullopt;
    revision_ = reconciler.revision();
    Report report = reconciler.report();
    Report timeless = without_ages(report);
    if (!must && timeless == last_) return std::nullopt;
    last_ = std::move(timeless);
    heartbeat_at_ = now + heartbeat;
    undelivered_ = true;
    report.events = events_;
    return report;
}

void Reporter::delivered() {
    undelivered_ = false;
    events_.clear();
}

}  // namespace trimtab::host
