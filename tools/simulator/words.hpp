// Counts and times as a simulation's output spells them.
#pragma once

#include "tools/namespace.hpp"
#include "trimtab/model.hpp"

namespace trimtab::tools {

/// "1 task", "40 tasks"
std::string counted(std::int64_t count, std::string_view noun);
/// "4.5 s", "12 min 5 s", "3 h 20 min"
std::string time_text(Seconds time);
/// "0:07", "12:05", "3:20:00"
std::string clock_text(Seconds time);

}  // namespace trimtab::tools
