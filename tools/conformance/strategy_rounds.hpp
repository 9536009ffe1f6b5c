#pragma once

#include "host/model/rules.hpp"
#include "tools/namespace.hpp"
#include "trimtab/strategy_model.hpp"

namespace trimtab::tools {

/// Over a week in the life of a made-up fleet, with nodes in every state and changes of every kind. It has the user's
/// node types beside its own. Equal seeds give equal rounds.
std::vector<Round> varied_rounds(const Rules& rules, std::uint64_t seed);

}  // namespace trimtab::tools
