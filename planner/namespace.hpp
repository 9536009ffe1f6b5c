#pragma once

namespace trimtab::host {}

namespace trimtab::planner {

// Nearly every line here speaks of the host's model, so its names go unqualified.
using namespace host;

}  // namespace trimtab::planner
