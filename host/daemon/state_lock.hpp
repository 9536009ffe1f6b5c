#pragma once

#include <filesystem>

#include "host/loading/descriptor.hpp"

namespace trimtab::host {

/// Creates the folder if need be, and holds it until the descriptor closes, however the process ends. Throws if it is
/// in use.
Descriptor lock_state_dir(const std::filesystem::path& folder);

}  // namespace trimtab::host
