#pragma once

#include "trimtab/plugin.hpp"

namespace trimtab::ray {

/// Limits an expensive GCS call, one that scans all that the GCS stores, to a share of the time.
class Throttle {
public:
    explicit Throttle(Seconds least_pause, Seconds longest_pause = 60, double share = 0.01)
        : least_pause_(least_pause), longest_pause_(longest_pause), share_(share) {}

    template <class Call>
    void when_due(const Host& host, const Call& call) {
        const Seconds start = host.now();
        if (start < next_) return;
        call();
        next_ = host.now() + std::clamp((host.now() - start) / share_, least_pause_, longest_pause_);
    }

private:
    Seconds least_pause_;
    Seconds longest_pause_;
    double share_;
    Seconds next_ = 0;
};

}  // namespace trimtab::ray
