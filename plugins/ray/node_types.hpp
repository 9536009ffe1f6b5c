#pragma once

#include <array>

#include "trimtab/model.hpp"

namespace trimtab::ray {

/// The host's node types, by name.
using NodeTypes = std::map<std::string, NodeType>;

/// Ray gives each node the name of its type under this label.
inline constexpr const char* node_type_label = "ray.io/node-group";

inline bool has_accelerator(const NodeType& type) {
    const auto declares = [&](const char* resource) { return amount_of(type.resources, resource) > 0; };
    return std::ranges::any_of(std::array{"GPU", "TPU", "NPU", "HPU", "RBLN", "neuron_cores"}, declares);
}

}  // namespace trimtab::ray
