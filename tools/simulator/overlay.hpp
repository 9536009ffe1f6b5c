#pragma once

#include "host/base/field.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

/// `base` with the keys of `overrides`, another table of the same file, written over it. Tables merge key by key;
/// anything else is replaced whole, and so is the table of a plugin when it names another. Every value keeps its line.
Field overlaid(const Field& base, const Field& overrides);

/// The table without these keys.
Field without_keys(const Field& table, std::initializer_list<std::string_view> keys);

}  // namespace trimtab::tools
