#pragma once

#include "host/config/config.hpp"

namespace trimtab::host {

/// One [node_types.NAME] table.
NodeType read_node_type(const Field& table);

/// The types that the configuration gives to this provider.
std::vector<NodeType> declared_types(const Config& config, std::string_view provider);

/// All of a provider's types: the declared ones first, then those that only it knows. Keys that the user wrote win,
/// resource by resource and label by label. A declared type that is left with no resources is dropped.
std::vector<NodeType> merge(const Config& config, std::string_view provider, const std::vector<NodeType>& supplied);

}  // namespace trimtab::host
