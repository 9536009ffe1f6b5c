// Amounts of resources in a simulated cluster, now and over time.
#pragma once

#include "host/model/snapshot.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

class Gauge {
public:
    void add(Sum amount, Seconds now) {
        area_ = area(now);
        since_ = now;
        level_ += amount;
    }

    /// In whole units, such as CPUs or bytes.
    double level() const { return static_cast<double>(level_) / one; }
    /// The level summed over time, in unit-seconds.
    double area(Seconds now) const { return area_ + level() * (now - since_); }

private:
    Sum level_ = 0;
    double area_ = 0;
    Seconds since_ = 0;
};

struct ResourceUsage {
    Gauge total;    ///< on workers that have joined
    Gauge used;     ///< of that
    Gauge waiting;  ///< asked for by work that waits
};

/// By resource. An entry is never removed.
using Usage = std::map<std::string, ResourceUsage, std::less<>>;

}  // namespace trimtab::tools
