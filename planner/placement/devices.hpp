// Per-device GPU accounting: a share lives on one device, and a whole GPU needs an untouched one.
#pragma once

#include <span>

#include "planner/namespace.hpp"
#include "trimtab/policy.hpp"

namespace trimtab::planner {

/// Appends the devices of a node for which only sums are known: whole free ones, one remainder, then used ones.
template <class Devices>
void append_devices(Devices& devices, Amount total, Amount available) {
    for (; total > 0; total -= one) {
        devices.push_back(static_cast<typename Devices::value_type>(std::min(available, one)));
        available -= devices.back();
    }
}

template <class Share>
std::uint32_t fullest_that_fits(std::span<Share> devices, Amount share) {
    std::uint32_t best = no_index;
    for (std::uint32_t device = 0; device < devices.size(); ++device) {
        if (devices[device] >= share && (best == no_index || devices[device] < devices[best])) best = device;
    }
    return best;
}

/// Takes `count` times `need`, which must fit. Shares go on `device`, or by default each on the fullest that fits;
/// whole GPUs take the lowest indices. The devices used are appended to `used`, once for each request and device.
template <class Share>
void take_devices(std::span<Share> devices, Amount need, std::int64_t count, std::uint32_t device = no_index,
                  std::vector<std::uint32_t>* used = nullptr) {
    if (need >= one) {
        std::int64_t wanted = count * (need / one);
        for (std::uint32_t index = 0; wanted > 0; ++index) {
            if (devices[index] != one) continue;
            devices[index] = 0;
            --wanted;
            if (used != nullptr) used->push_back(index);
        }
        return;
    }
    while (count > 0) {
        const std::uint32_t index = device != no_index ? device : fullest_that_fits(devices, need);
        const std::int64_t taken = std::min<std::int64_t>(count, devices[index] / need);
        devices[index] = static_cast<Share>(devices[index] - taken * need);
        count -= taken;
        if (used != nullptr) used->insert(used->end(), taken, index);
    }
}

}  // namespace trimtab::planner
