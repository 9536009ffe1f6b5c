#pragma once

#include "host/config/config.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

/// Only the keys that lead to a running daemon, which may have refused an edit to the others. Throws InputError.
Config read_daemon_address(const std::filesystem::path& file);

}  // namespace trimtab::tools
