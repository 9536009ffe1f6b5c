#pragma once

#include "tests/faults/broken.hpp"
#include "tests/faults/faults.hpp"
#include "tests/faults/judge.hpp"

namespace trimtab::test {

struct TrialOptions {
    bool traced = false;
    const Flaw* flaw = nullptr;
};

/// Every fault and worker state that a campaign has to reach, at zero.
Tally nothing_reached();

/// Runs the loop in the seed's world, through faults and then until it has converged.
std::optional<Violation> run_trial(std::uint64_t seed, Tally& tally, TrialOptions options = {});

}  // namespace trimtab::test
