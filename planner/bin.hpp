#pragma once

#include <array>
#include <boost/container/small_vector.hpp>

#include "planner/columns.hpp"
#include "planner/placement/devices.hpp"

namespace trimtab::planner {

/// An amount of each resource.
struct Amounts {
    using Common = std::array<Amount, common_columns>;

    Common common{};
    std::span<const Need> others;  ///< in order of column

    Amount of(std::uint32_t column) const {
        if (column < common_columns) return common[column];
        const auto found = std::ranges::lower_bound(others, column, {}, &Need::column);
        if (found != others.end() && found->column == column) return found->amount;
        return column >= first_implicit_column ? one : 0;
    }

    bool covers(std::span<const Need> needs) const {
        return std::ranges::all_of(needs, [&](const Need& need) { return of(need.column) >= need.amount; });
    }
};

/// What a request needs of the common resources.
inline Amounts::Common common_part(std::span<const Need> needs) {
    Amounts::Common common{};
    for (const Need& need : needs) {
        if (need.column < common_columns) common[need.column] = need.amount;
    }
    return common;
}

/// What is free on one host. It is cheap to copy, however many resources there are.
class Bin {
public:
    /// Of one GPU, in ten-thousandths.
    using Share = std::int16_t;

    Bin() = default;
    explicit Bin(const Amounts& size) : Bin(size, size.common[column::gpu]) {}
    /// `devices` is empty if only the sum is known.
    Bin(const Amounts& free, Amount all_gpus, std::span<const Amount> devices = {}) : free_(free) {
        for (const Amount device : devices) devices_.push_back(static_cast<Share>(device));
        if (devices.empty()) append_devices(devices_, all_gpus, free.common[column::gpu]);
    }

    Amount free(std::uint32_t column) const {
        return column < common_columns ? free_.common[column] : other_free(column);
    }
    std::span<const Share> devices() const { return {devices_.data(), devices_.size()}; }

    /// A quick test that rules out most requests.
    bool may_hold(const Amounts::Common& needs) const {
        const Amounts::Common& free = free_.common;
        return ((free[0] - needs[0]) | (free[1] - needs[1]) | (free[2] - needs[2]) | (free[3] - needs[3])) >= 0;
    }

    /// How many such requests fit, up to `most`.
    std::int64_t room(std::span<const Need> needs, std::int64_t most) const {
        // Most requests do not fit at all, and finding that out takes no division.
        for (const Need& need : needs) {
            if (free(need.column) < need.amount) return 0;
        }
        for (const Need& need : needs) {
            if (need.column == column::gpu) {
                most = std::min(most, room_on_devices(need.amount));
            } else if (most > 1) {
                most = std::min(most, free(need.column) / need.amount);
            }
        }
        return most;
    }

    /// `device` and `used` are as for `take_devices`.
    void take(std::span<const Need> needs, std::int64_t count, std::uint32_t device = no_index,
              std::vector<std::uint32_t>* used = nullptr) {
        for (const Need& need : needs) {
            subtract(need.column, need.amount * count);
            if (need.column == column::gpu)
                take_devices(std::span(devices_.data(), devices_.size()), need.amount, count, device, used);
        }
    }

    /// Undoes `take`.
    void give_back(std::span<const Need> needs, std::int64_t count, std::span<const std::uint32_t> used) {
        for (const Need& need : needs) {
            subtract(need.column, -need.amount * count);
            if (need.column != column::gpu) continue;
            for (const std::uint32_t device : used)
                devices_[device] = static_cast<Share>(devices_[device] + std::min(need.amount, one));
        }
    }

private:
    std::int64_t room_on_devices(Amount need) const {
        if (need == one) return std::ranges::count(devices(), one);
        if (need > one) return std::ranges::count(devices(), one) / (need / one);
        int copies = 0;
        for (const Share device : devices_) copies += device / static_cast<int>(need);
        return copies;
    }

    void subtract(std::uint32_t column, Amount amount) {
        (column < common_columns ? free_.common[column] : other_change(column)) -= amount;
    }

    // These two are out of line, so that the code for the common resources is short enough to be inlined.
    Amount other_free(std::uint32_t column) const;
    Amount& other_change(std::uint32_t column);

    Amounts free_;               ///< its `others` stay as they were at first
    std::vector<Need> changes_;  ///< to those, in order of column
    boost::container::small_vector<Share, 8> devices_;
};

}  // namespace trimtab::planner
