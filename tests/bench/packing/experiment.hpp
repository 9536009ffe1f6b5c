// The two experiments. Loads and allocations are percentages of all GPUs. A pod that fits nowhere is dropped.
#pragma once

#include <array>

#include "tests/bench/packing/scheduler.hpp"

namespace trimtab::packing {

inline constexpr std::size_t final_load = 130;

struct Filling {
    std::array<double, final_load + 1> allocation{};  ///< by the load that has arrived
    double refused_early = 0;                         ///< GPU pods, before 90% has arrived
    double seconds = 0;
};

/// The published protocol: the list is shuffled and cut or topped up to the final load, and nothing leaves.
Filling fill(const MakeScheduler& make, std::vector<Machine> machines, const std::vector<Pod>& list,
             std::uint64_t seed);

struct Churn {
    double allocation = 0;
    double large_refused = 0;  ///< percent of the pods that ask for several GPUs
};

/// Pods are drawn from the list at a steady rate, and stay for exponentially distributed times such that they would
/// hold `load` if all got in. Three mean lifetimes warm the cluster up, and the next two are measured.
Churn churn(const MakeScheduler& make, std::vector<Machine> machines, const std::vector<Pod>& list, double load,
            std::uint64_t seed);

/// A list of the same length, redrawn so that `part` of its pods are `chosen` ones.
std::vector<Pod> remix(const std::vector<Pod>& list, bool (*chosen)(const Pod&), double part);

}  // namespace trimtab::packing
