#pragma once

#include "planner/namespace.hpp"

namespace trimtab::tools {

// The tools are made of the host's parts and the planner's, so their names go unqualified.
using namespace host;
using namespace planner;

}  // namespace trimtab::tools
