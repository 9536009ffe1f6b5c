#pragma once

namespace trimtab::host {

/// Sums of prices are inexact, and 10 hosts at 0.1 have to fit under a cap of 1.
inline constexpr double money_tolerance = 1e-10;

}  // namespace trimtab::host
