#pragma once

#include "trimtab/plugin.hpp"

namespace trimtab::ray {

/// Limits an expensive GCS call, one that scans all that the GCS stores, to about 1% of the time.
class Throttle {
public:
    explicit Throttle(Seconds least_pause) : least_pause_(least_pause) {}

    template <class Call>
    void when_due(const Host& host, const Call& call) {
        constexpr double pause_per_call_time = 100;
        constexpr Seconds longest_pause = 60;
        const Seconds start = host.now();
        if (start < next_) return;
        call();
        next_ = host.now() + std::clamp(pause_per_call_time * (host.now() - start), least_pause_, longest_pause);
    }

private:
    Seconds least_pause_;
    Seconds next_ = 0;
};

}  // namespace trimtab::ray
