// Requests for a placer, and its decisions, in JSON.
#pragma once

#include <variant>

#include "host/base/field.hpp"
#include "planner/placement/placer.hpp"

namespace trimtab::planner {

struct SingleRequest {
    Placer::ShapeRef shape;
    PlaceOptions options;
};

using PlacementRequest = std::variant<SingleRequest, Placer::GangShape>;
using PlacementReply = std::variant<Decision, GangDecision>;

/// A node that the placer lacks may simply have left, so naming one is no error.
PlacementRequest read_placement_request(const Field& field, Placer& placer);

PlacementReply answer(const PlacementRequest& request, Placer& placer);

/// For `to_json`.
Value placements_value(const std::vector<PlacementReply>& replies, const Placer& placer, Seconds taken);

}  // namespace trimtab::planner
