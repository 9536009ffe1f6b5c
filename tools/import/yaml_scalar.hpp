#pragma once

#include "host/base/field.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools::importing {

/// What unquoted text means in YAML 1.1, as PyYAML and therefore Ray read it: `off` is false, `010` is 8, and `1e3` is
/// text. Dates stay text. Gives nothing for a number that is out of range.
std::optional<Document::Item> resolve_scalar(const std::string& text);

}  // namespace trimtab::tools::importing
