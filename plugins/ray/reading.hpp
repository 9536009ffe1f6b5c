// Ray's state in Trimtab's terms.
#pragma once

#include "gcs.pb.h"
#include "trimtab/cluster_model.hpp"

namespace trimtab::ray {

struct Reading {
    /// Members, demand, gangs, minimum and session name, each list in an order that does not depend on Ray's.
    Observation observation;
    /// Why records were left out.
    std::vector<std::string> problems;
};

Reading read_state(const wire::State& state);

/// Empty if the record is malformed.
std::optional<Resources> resources_of(const wire::Request& request);

std::string id_of(const wire::Gang& gang);

/// Such as `node:10.0.0.1`, which belongs to one machine.
bool names_a_node(std::string_view resource);

}  // namespace trimtab::ray
