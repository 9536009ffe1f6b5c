// How much of a partly used GPU the expected shares can still put to use.
#pragma once

#include <array>

#include "trimtab/model.hpp"

namespace trimtab::policies {

/// Shares are told apart to a hundredth of a device. Whether one fits is always decided on its exact amount.
inline constexpr std::size_t device_steps = 100;

/// A number for each size, from nothing to a whole device.
using BySize = std::array<double, device_steps + 1>;

/// Rounds down, so that shares which fit together, such as three thirds, still do.
inline std::size_t size_of(Amount amount) {
    return static_cast<std::size_t>(std::clamp<Amount>(amount, 0, one)) * device_steps / one;
}

/// What a mix of shares can do with a gap of each size.
struct GapUses {
    BySize filling{};  ///< the worth of the best shares that fit it together, in whole devices
    BySize fitting{};  ///< the part of all shares that fit it
};

/// `requests` counts the shares of each size. This solves a linear program, so it is slow.
GapUses gap_uses(const BySize& requests);

/// The worth of a device, in whole devices, by how much of it is free. `overload` is from 0 to 1.
BySize device_worth(const GapUses& uses, double overload);

}  // namespace trimtab::policies
