#pragma once

#include "tools/import/notes.hpp"

namespace trimtab::tools::importing {

inline constexpr std::size_t max_yaml_mebibytes = 1;

/// One document, read as Ray would read it, with aliases and merge keys expanded. Of a repeated key the last counts,
/// with a note. Throws InputError.
Document parse_yaml(std::string_view text, const std::string& file, Notes& notes);

}  // namespace trimtab::tools::importing
