#pragma once

#include <cmath>

#include "tools/simulator/event_queue.hpp"

namespace trimtab::tools {

/// Decides when the simulated loop ticks. The daemon looks twelve times a second, and nearly always finds nothing new;
/// here the loop runs when a provider answers, at the report after a change, and at its own deadlines.
class TickSchedule {
public:
    TickSchedule(const EventQueue& event_queue, Seconds report_period)
        : event_queue_(event_queue), report_period_(report_period) {}

    Seconds next() const { return std::max(next_, paid_until_ - credit); }

    void wake() { wake_at(event_queue_.now()); }
    /// Just after that time, so that rounding never leaves a timer short.
    void wake_at(Seconds time) {
        next_ = std::min(next_, std::max(time + (time > event_queue_.now() ? least_gap : 0), last_ + least_gap));
    }

    /// The loop sees it at the next report.
    void news() { look_after(event_queue_.now()); }

    /// Makes the loop tick at the first report after that time, if not sooner.
    void look_after(Seconds time) {
        const double reports = std::floor((time - event_queue_.start()) / report_period_) + 1;
        next_ = std::min(next_, std::max(event_queue_.start() + reports * report_period_, last_ + least_gap));
    }

    /// Comes just before a tick, since the tick itself may make news. In the long run, ticks are `cost` apart.
    void begin_tick(Seconds cost) {
        last_ = event_queue_.now();
        paid_until_ = std::max(paid_until_, last_) + cost;
        next_ = never;
    }

private:
    /// Keeps the clock moving even if the loop and a provider wake each other for ever.
    static constexpr Seconds least_gap = 0.001;
    /// What a quiet spell saves up, so that the first ticks of a busy one are prompt.
    static constexpr Seconds credit = 600;

    const EventQueue& event_queue_;
    Seconds report_period_;
    Seconds last_ = -never;
    Seconds next_ = event_queue_.start();
    Seconds paid_until_ = 0;
};

}  // namespace trimtab::tools
