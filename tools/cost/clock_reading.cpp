#include "tools/cost/clock_reading.hpp"

#include <spdlog/spdlog.h>

#include <ctime>
#include <fstream>

namespace trimtab::tools {
namespace {

constexpr Seconds longest_plausible_gap = 180 * day_length;

Seconds read_clock(clockid_t clock) {
    timespec time{};
    clock_gettime(clock, &time);
    return static_cast<Seconds>(time.tv_sec) + static_cast<Seconds>(time.tv_nsec) / 1e9;
}

std::string read_boot_id() {
    std::string id;
    std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
    return id;
}

}  // namespace

ClockReading read_clocks() {
    static const std::string boot_id = read_boot_id();
    // Unlike the steady clock, it runs while this machine is suspended, as the workers do.
    return {read_clock(CLOCK_REALTIME), read_clock(CLOCK_BOOTTIME), boot_id};
}

Seconds time_between(const ClockReading& earlier, const ClockReading& later) {
    if (earlier.boot_id == later.boot_id && later.uptime >= earlier.uptime) return later.uptime - earlier.uptime;
    const Seconds gap = later.date - earlier.date;
    if (gap >= 0 && gap <= longest_plausible_gap) return gap;
    spdlog::warn("The date has moved by {:.1f} days since the accounts were last kept. That time is not counted.",
                 gap / day_length);
    return 0;
}

}  // namespace trimtab::tools
