// What the shipped strategies all read off a fleet.
#pragma once

#include "trimtab/fleet.hpp"

namespace trimtab::strategies {

inline constexpr Seconds an_hour = 3600;

/// How many such requests the room holds.
inline std::int64_t slots(const Resources& needs, const Resources& room) {
    std::int64_t count = unlimited;
    for (const auto& [name, need] : needs) {
        count = std::min(count, (is_implicit(name) && !room.contains(name) ? one : amount_of(room, name)) / need);
    }
    return count;
}

inline bool allows(const Request& request, const Labels& labels) {
    const auto holds = [&](const Selector& selector) { return selects(selector, labels); };
    return request.selectors.empty() || std::ranges::any_of(request.selectors, holds);
}

/// The mean over the types that have been timed; nothing if none has.
inline std::optional<Seconds> usual_boot_time(const FleetView& fleet) {
    Seconds sum = 0;
    int timed = 0;
    for (const FleetType& type : fleet.types) {
        sum += type.boot_time;
        timed += type.boot_time > 0 ? 1 : 0;
    }
    return timed > 0 ? std::optional(sum / timed) : std::nullopt;
}

inline bool is_running_worker(const FleetNode& node) {
    return node.worker != 0 && node.type && node.state == FleetNode::State::running;
}

}  // namespace trimtab::strategies
