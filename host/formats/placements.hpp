// Requests for a placer, and its decisions, in JSON.
#pragma once

#include "host/formats/field.hpp"
#include "host/placement/placer.hpp"

namespace trimtab::host {

struct PlacementRequest {
    Placer::ShapeRef shape;
    PlaceOptions options;
};

/// A preferred node that the placer lacks may simply have left, so it is passed over.
PlacementRequest read_placement_request(const Field& field, Placer& placer);

/// For `to_json`.
Value placements_value(const std::vector<Decision>& decisions, const Placer& placer, Seconds taken);

}  // namespace trimtab::host
