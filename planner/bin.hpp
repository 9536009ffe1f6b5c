#pragma once

#include <boost/container/small_vector.hpp>

#include "planner/placement/devices.hpp"

namespace trimtab::planner {

/// What is free on a host that does not exist yet, by the node table's columns.
class Bin {
public:
    Bin() = default;
    explicit Bin(std::span<const Amount> size) : free_(size.begin(), size.end()) {
        std::vector<Amount> devices;
        append_devices(devices, size[column::gpu], size[column::gpu]);
        devices_.assign(devices.begin(), devices.end());
    }

    Amount free(std::uint32_t column) const { return free_[column]; }

    /// How many such requests fit, up to `most`.
    std::int64_t room(std::span<const Need> needs, std::int64_t most) const {
        // Most requests do not fit at all, and finding that out takes no division.
        for (const Need& need : needs) {
            if (free_[need.column] < need.amount) return 0;
        }
        for (const Need& need : needs) {
            const bool by_device = need.column == column::gpu;
            most = std::min(most, by_device ? gpu_copies({devices_.data(), devices_.size()}, need.amount)
                                            : free_[need.column] / need.amount);
        }
        return most;
    }

    void take(std::span<const Need> needs, std::int64_t count) {
        for (const Need& need : needs) {
            free_[need.column] -= need.amount * count;
            if (need.column == column::gpu) take_devices({devices_.data(), devices_.size()}, need.amount, count);
        }
    }

private:
    boost::container::small_vector<Amount, 8> free_;
    boost::container::small_vector<Amount, 8> devices_;
};

}  // namespace trimtab::planner
