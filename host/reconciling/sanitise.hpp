// Plugins' data is made safe here, so that one bad record stops nothing and later code need not check.
#pragma once

#include "host/model/rules.hpp"
#include "host/reconciling/notices.hpp"
#include "trimtab/provider_model.hpp"

namespace trimtab::host {

/// Live members end up with distinct ids, gangs too, and equal requests in one row.
void sanitise(Observation& observation, Notices& notices);
void sanitise(Result& result, std::string_view provider, Notices& notices);
void sanitise(std::vector<NodeType>& node_types, Notices& notices);

}  // namespace trimtab::host
