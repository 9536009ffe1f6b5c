// Per-device GPU accounting: a share lives on one device, and a whole GPU needs an untouched one.
#pragma once

#include <span>

#include "planner/namespace.hpp"
#include "trimtab/policy.hpp"

namespace trimtab::planner {

/// Appends the devices of a node for which only sums are known: whole free ones, one remainder, then used ones.
void append_devices(std::vector<Amount>& devices, Amount total, Amount available);

/// Takes `count` times `need`, which must fit. Shares go on `device`, or by default each on the fullest that fits;
/// whole GPUs take the lowest indices. The devices used are appended to `used`, once for each request and device.
void take_devices(std::span<Amount> devices, Amount need, std::int64_t count, std::uint32_t device = no_index,
                  std::vector<std::uint32_t>* used = nullptr);

}  // namespace trimtab::planner
