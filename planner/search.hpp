#pragma once

#include "host/model/planner.hpp"
#include "planner/best_attempt.hpp"

namespace trimtab::planner {

struct Plugins {
    const PluginSpec& policy;
    const Services& services;
    std::span<const ScorerSlot> scorers;
    std::span<const StatedPrice> prices;
    std::uint64_t& markets_shown;
};

struct SearchResult {
    Plan plan;
    /// Heuristics had a say, and planning again once the plan is carried out could find more to do.
    bool unsettled = false;
};

/// Makes one attempt, and more only where that one shows a reason to.
SearchResult search_for_plan(const Rules& rules, const Snapshot& snapshot, const Plugins& plugins,
                             Planner::Explain explain);

}  // namespace trimtab::planner
