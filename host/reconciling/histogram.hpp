#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <vector>

namespace trimtab::host {

struct Histogram {
    /// `rising_bounds` has to outlive it.
    explicit Histogram(std::span<const double> rising_bounds) : bounds(rising_bounds), counts(bounds.size() + 1) {}

    void add(double value) {
        ++counts[static_cast<std::size_t>(std::ranges::lower_bound(bounds, value) - bounds.begin())];
        sum += value;
    }

    double mean() const { return sum / static_cast<double>(std::reduce(counts.begin(), counts.end())); }

    std::span<const double> bounds;
    std::vector<std::int64_t> counts;  ///< up to each bound and above the one before; the last is for all the rest
    double sum = 0;
};

}  // namespace trimtab::host
