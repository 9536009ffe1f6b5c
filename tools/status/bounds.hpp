// Rounding, which keeps a status and its history small.
#pragma once

#include <cmath>

#include "tools/namespace.hpp"
#include "trimtab/model.hpp"

namespace trimtab::tools {

inline Value time_value(Seconds time) {
    return std::round(time * 1000) / 1000;
}

/// Without the noise that sums of prices gather.
inline Value money_value(double money) {
    return std::round(money * 1e8) / 1e8;
}

}  // namespace trimtab::tools
