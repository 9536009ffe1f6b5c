#pragma once

#include "tests/faults/broken.hpp"
#include "tests/faults/faults.hpp"
#include "tests/faults/invariants.hpp"

namespace trimtab::test {

struct RunOptions {
    bool traced = false;
    const Flaw* flaw = nullptr;
    std::optional<bool> strategies;  ///< by default the seed decides
};

/// Every fault, worker state and strategy's action that a campaign has to reach, at zero.
Tally nothing_reached();

/// Runs the loop in the seed's world, through faults and then until it has converged.
std::optional<Violation> run_seed(std::uint64_t seed, Tally& tally, RunOptions options = {});

}  // namespace trimtab::test
