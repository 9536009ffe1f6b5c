#pragma once

#include "planner/placement/gang.hpp"

namespace trimtab::planner {

/// What is known of a gang for which first fit has found no room.
struct GangSearchResult {
    enum class Outcome { found, impossible, unknown };

    Outcome outcome = Outcome::unknown;
    std::vector<GangPlacement> placements;  ///< if found; their resources have been taken
};

/// Counts the room, and if that settles nothing, tries every placement of a small gang for a bounded number of steps.
GangSearchResult search_gang(NodeTable& table, Strategy strategy, std::span<const GangPart> parts);

}  // namespace trimtab::planner
