#pragma once

#include "host/config/config.hpp"

namespace trimtab::host {

/// Warns of what is legal but hardly ever meant. Throws InputError for a cap that a mistake in letter case would void.
void check_likely_mistakes(const Config& config);

/// Warns of each name in a table of resources that is nearly one of Ray's own.
void check_resource_names(const Field& resources);

}  // namespace trimtab::host
