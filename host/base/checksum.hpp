// Journals hold these checksums, so they are the same in every release.
#pragma once

#include "trimtab/value.hpp"

namespace trimtab::host {

/// Text that differs for any two values.
std::string spell(const Value& value);
std::uint32_t checksum(std::string_view text);

}  // namespace trimtab::host
