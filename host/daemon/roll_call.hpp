#pragma once

#include "host/daemon/crew.hpp"
#include "host/reconciling/records.hpp"

namespace trimtab::host {

/// Makes sure that going from `before` to `config` loses none of the journal's machines. A provider that has some has
/// to stay, and if its settings have changed, its new instance in `crew` has to list them, which takes up to
/// ten seconds. Throws InputError, or Unavailable while a launch has yet to name its machines.
void call_roll(const StoredState& journal, const Config& before, const Crew& crew_before, const Config& config,
               const Crew& crew);

}  // namespace trimtab::host
