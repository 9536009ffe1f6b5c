#include "weekly_times.hpp"

#include <cmath>

namespace trimtab::schedule {
namespace {

using Instant = cctz::time_point<cctz::seconds>;

Instant instant_of(Seconds time) {
    constexpr Seconds far_future = 1e12;
    return Instant(cctz::seconds(static_cast<std::int64_t>(std::clamp(time, 0.0, far_future))));
}

/// When the clock shows a time. If it skips that time, both are the moment at which it does so.
struct Showings {
    Seconds first = 0;
    Seconds last = 0;
};

Showings showings_of(cctz::civil_second time, const cctz::time_zone& zone) {
    const cctz::time_zone::civil_lookup found = zone.lookup(time);
    const bool skipped = found.kind == cctz::time_zone::civil_lookup::SKIPPED;
    const auto seconds = [&](Instant instant) {
        return static_cast<Seconds>((skipped ? found.trans : instant).time_since_epoch().count());
    };
    return {seconds(found.pre), seconds(found.post)};
}

}  // namespace

Interval WeeklyTimes::current_or_next(Seconds now, const cctz::time_zone& zone) const {
    const cctz::civil_day today(cctz::convert(instant_of(now), zone));
    // A change of the clocks may skip all of one week's hours.
    for (cctz::civil_day day = today - 2; day <= today + 14; ++day) {
        if (!days[static_cast<std::size_t>(cctz::get_weekday(day))]) continue;
        const cctz::civil_second opens = cctz::civil_second(day) + from;
        const cctz::civil_second closes = cctz::civil_second(until < from ? day + 1 : day) + until;
        // It closes after its last second, so that "until 02:00" leaves out a repeated hour that begins at 02:00.
        const Seconds last_second = showings_of(closes - 1, zone).last;
        const Interval interval{showings_of(opens, zone).first,
                                std::min(last_second + 1, showings_of(closes, zone).last)};
        if (interval.closes > std::max(now, interval.opens)) return interval;
    }
    return {HUGE_VAL, HUGE_VAL};
}

std::string wall_clock_text(Seconds time, const cctz::time_zone& zone) {
    return cctz::format("%a %H:%M %Z", instant_of(time), zone);
}

}  // namespace trimtab::schedule
