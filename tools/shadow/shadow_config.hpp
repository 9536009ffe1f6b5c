#pragma once

#include "host/config/config.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

constexpr int shadow_port = 8271;

/// With the state directory and the addresses of a shadow run, which keeps out of the way of a real one.
Config as_shadow(Config config);

}  // namespace trimtab::tools
