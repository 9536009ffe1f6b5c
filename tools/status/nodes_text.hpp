#pragma once

#include "tools/namespace.hpp"
#include "trimtab/value.hpp"

namespace trimtab::tools {

/// The reply of /v1/nodes, for a terminal.
std::string nodes_text(const Value& reply);
/// That of /v1/nodes/{id}.
std::string node_text(const Value& node);

}  // namespace trimtab::tools
