// Times as a simulation's output spells them.
#pragma once

#include "host/model/describe.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

/// "4.5 s", "12 min 5 s", "3 h 20 min"
std::string time_text(Seconds time);
/// "0:07", "12:05", "3:20:00"
std::string clock_text(Seconds time);

}  // namespace trimtab::tools
