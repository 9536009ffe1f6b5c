#include "planner/placement/devices.hpp"

namespace trimtab::planner {
namespace {

std::uint32_t fullest_that_fits(std::span<const Amount> devices, Amount share) {
    std::uint32_t best = no_index;
    for (std::uint32_t device = 0; device < devices.size(); ++device) {
        if (devices[device] >= share && (best == no_index || devices[device] < devices[best])) best = device;
    }
    return best;
}

}  // namespace

void append_devices(std::vector<Amount>& devices, Amount total, Amount available) {
    for (; total > 0; total -= one) {
        devices.push_back(std::min(available, one));
        available -= devices.back();
    }
}

void take_devices(std::span<Amount> devices, Amount need, std::int64_t count, std::uint32_t device,
                  std::vector<std::uint32_t>* used) {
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
        const std::int64_t taken = std::min(count, devices[index] / need);
        devices[index] -= taken * need;
        count -= taken;
        if (used != nullptr) used->insert(used->end(), taken, index);
    }
}

}  // namespace trimtab::planner
