#pragma once

#include "tools/simulator/cluster_model.hpp"
#include "tools/simulator/event_queue.hpp"
#include "tools/simulator/variant.hpp"
#include "tools/simulator/workload.hpp"

namespace trimtab::tools {

inline constexpr std::int64_t max_seeds = 1000;
inline constexpr std::size_t max_variants = 100;

/// A configuration whose cluster and providers are `sim`, with [simulation] and [workloads.NAME] tables added.
struct Scenario {
    std::vector<Variant> variants;  ///< the base configuration, then its variants
    std::string description;
    Seconds start = EventQueue::default_start;  ///< since the Unix epoch
    std::uint64_t seed = 1;
    std::uint64_t seeds = 1;          ///< how many, counting up from `seed`
    std::optional<Seconds> duration;  ///< by default, until the work is done and the cluster at rest
    ClusterModel cluster;
    std::vector<Workload> workloads;
};

/// Throws InputError.
Scenario parse_scenario(const Field& root);

}  // namespace trimtab::tools
