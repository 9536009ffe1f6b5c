// Whatever is wrong in a setting throws Invalid, with its whole key.
#pragma once

#include "trimtab/strategy_model.hpp"
#include "weekly_times.hpp"

namespace trimtab::schedule {

struct Window {
    std::string key;  ///< "windows[0]"
    WeeklyTimes times;
    Advice::Reserve::Kind kind = Advice::Reserve::Kind::minimum;
    Demand demand;
    std::string node_type;  ///< if not empty, in place of the demand's request
};

cctz::time_zone read_time_zone(const std::string& name);
std::vector<Window> read_windows(const Value& list);

}  // namespace trimtab::schedule
