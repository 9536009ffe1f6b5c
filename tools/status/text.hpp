#pragma once

#include "tools/namespace.hpp"
#include "trimtab/value.hpp"

namespace trimtab::tools {

/// The reply of /v1/status, for a terminal.
std::string status_text(const Value& status);

}  // namespace trimtab::tools
