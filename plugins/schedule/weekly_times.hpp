#pragma once

#include <cctz/time_zone.h>

#include <bitset>

#include "trimtab/model.hpp"

namespace trimtab::schedule {

inline constexpr int seconds_in_a_day = 86'400;

struct Interval {
    Seconds opens = 0;
    Seconds closes = 0;
};

/// The same hours on some days of every week, by the wall clock.
struct WeeklyTimes {
    std::bitset<7> days;  ///< on which it opens; Monday is 0
    int from = 0;         ///< seconds after midnight
    int until = 0;        ///< if before `from`, on the next day

    /// The one that is open at `now`, or else the next.
    Interval current_or_next(Seconds now, const cctz::time_zone& zone) const;
};

/// "Mon 08:00 CET"
std::string wall_clock_text(Seconds time, const cctz::time_zone& zone);

}  // namespace trimtab::schedule
