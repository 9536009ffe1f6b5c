#pragma once

#include "host/model/rules.hpp"

namespace trimtab::host {

/// The cluster as one observation shows it, with no memory and no provider: live nodes only, and all demand as it
/// stands. Bad records are repaired or left out, with a line each in `warnings`.
Snapshot snapshot_of(Observation observation, const Rules& rules, std::vector<std::string>* warnings = nullptr);

}  // namespace trimtab::host
