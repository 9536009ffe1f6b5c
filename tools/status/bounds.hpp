// What keeps a status and its history small, however large the cluster or wordy a cloud.
#pragma once

#include <cmath>

#include "tools/namespace.hpp"
#include "trimtab/model.hpp"

namespace trimtab::tools {

inline std::string clipped(std::string_view text) {
    std::size_t end = 600;
    if (text.size() <= end) return std::string(text);
    while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0) == 0x80) --end;  // within a UTF-8 character
    return std::string(text.substr(0, end)) + "...";
}

inline Value time_value(Seconds time) {
    return std::round(time * 1000) / 1000;
}

/// Without the noise that sums of prices gather.
inline Value money_value(double money) {
    return std::round(money * 1e8) / 1e8;
}

}  // namespace trimtab::tools
