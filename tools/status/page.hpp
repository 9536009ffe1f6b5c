#pragma once

#include "host/api/server.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

/// Always the same. It holds no data, so anyone may have it.
Reply status_page();

}  // namespace trimtab::tools
