#include "tools/simulator/words.hpp"

#include <fmt/core.h>

#include <cmath>

namespace trimtab::tools {

std::string time_text(Seconds time) {
    const auto in_units = [](std::int64_t small, std::string_view large_name, std::string_view small_name) {
        return fmt::format("{} {}", small / 60, large_name) +
               (small % 60 == 0 ? "" : fmt::format(" {} {}", small % 60, small_name));
    };
    if (time < 59.95) return fmt::format("{:g} s", std::round(time * 10) / 10);
    if (time < 3599.5) return in_units(std::llround(time), "min", "s");
    return in_units(std::llround(time / 60), "h", "min");
}

std::string clock_text(Seconds time) {
    const auto seconds = static_cast<std::int64_t>(time);
    if (seconds < 3600) return fmt::format("{}:{:02}", seconds / 60, seconds % 60);
    return fmt::format("{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60);
}

}  // namespace trimtab::tools
