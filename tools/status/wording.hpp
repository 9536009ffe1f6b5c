// Values of a reply in words, for a terminal.
#pragma once

#include "tools/namespace.hpp"
#include "trimtab/model.hpp"

namespace trimtab::tools {

/// "-" if it is not `present()`, as for the next.
std::string plain(const Value& value);
std::string money(const Value& value);
/// "40 s", "3 min", "2.5 h"
std::string span_text(Seconds span);
/// "CPU 4, memory 2GiB"
std::string amounts(const Value& table, bool resources);

}  // namespace trimtab::tools
