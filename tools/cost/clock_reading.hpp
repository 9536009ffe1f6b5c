// The date says where in the accounts time belongs. It can jump, so how much time has passed is told by the uptime.
#pragma once

#include "tools/cost/entries.hpp"

namespace trimtab::tools {

struct ClockReading {
    Seconds date = 0;
    Seconds uptime = 0;
    std::string boot_id;  ///< uptimes can be compared only if this is the same
};

ClockReading read_clocks();

/// Never negative. Across a reboot only the dates can tell, and are believed if they are plausible.
Seconds time_between(const ClockReading& earlier, const ClockReading& later);

}  // namespace trimtab::tools
