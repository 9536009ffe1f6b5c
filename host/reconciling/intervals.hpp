// A pass over the cluster costs in proportion to its nodes. So what can wait is done less often as it grows, and takes
// a like share of a core, and of the head's time, at any size.
#pragma once

#include "host/model/settings.hpp"

namespace trimtab::host {

class Intervals {
public:
    explicit Intervals(std::size_t nodes) : thousands_(static_cast<double>(std::min(nodes, largest)) / 1000) {}

    /// Between two looks at the cluster.
    Seconds check(const ReconcilerSettings& settings) const { return settings.tick_interval + 0.03 * thousands_; }
    /// Between two ticks that neither demand, a provider's answer nor a timer calls for.
    Seconds tick() const { return 0.2 * thousands_; }
    /// Timers that are due within this long of a tick share the next.
    Seconds timers() const { return std::max(0.05, tick() / 2); }
    /// Between two rounds for nodes that have only turned idle or busy.
    Seconds idleness() const { return thousands_; }
    /// Scorers and rate limits go by time as well, so even an unchanged cluster is planned again.
    Seconds review(bool work_waits) const { return std::max(1.0, 0.3 * thousands_) * (work_waits ? 1 : 10); }

private:
    static constexpr std::size_t largest = 10'000;

    double thousands_;
};

}  // namespace trimtab::host
