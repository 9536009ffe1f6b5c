#pragma once

#include <algorithm>
#include <functional>
#include <limits>
#include <tuple>
#include <vector>

#include "tools/namespace.hpp"
#include "trimtab/model.hpp"

namespace trimtab::tools {

inline constexpr Seconds never = std::numeric_limits<Seconds>::infinity();

/// The virtual clock, and what is due to happen on it. Events at one time run in the order in which they were added.
class EventQueue {
public:
    /// Not 0, which plugins may take to mean "never".
    static constexpr Seconds default_start = 1'000'000'000;

    explicit EventQueue(Seconds start = default_start) : start_(start), now_(start) {}

    Seconds start() const { return start_; }
    Seconds now() const { return now_; }
    Seconds elapsed() const { return now_ - start_; }
    Seconds next() const { return events_.empty() ? never : events_.front().time; }

    void at(Seconds time, std::function<void()> action) {
        events_.push_back({std::max(now_, time), added_++, std::move(action)});
        std::ranges::push_heap(events_, Later{});
    }

    /// Runs every event up to then, those that they add included.
    void advance_to(Seconds time) {
        while (next() <= time) {
            std::ranges::pop_heap(events_, Later{});
            const Entry due = std::move(events_.back());
            events_.pop_back();
            now_ = due.time;
            due.action();
        }
        now_ = std::max(now_, time);
    }

private:
    struct Entry {
        Seconds time = 0;
        std::uint64_t order = 0;
        std::function<void()> action;
    };

    struct Later {
        bool operator()(const Entry& left, const Entry& right) const {
            return std::tie(left.time, left.order) > std::tie(right.time, right.order);
        }
    };

    Seconds start_;
    Seconds now_;
    std::uint64_t added_ = 0;
    std::vector<Entry> events_;
};

}  // namespace trimtab::tools
