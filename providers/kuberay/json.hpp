#pragma once

#include "trimtab/value.hpp"

namespace trimtab::kuberay {

/// A Value reads as empty where a field is missing, which suits objects whose fields are nearly all optional. Throws
/// std::runtime_error, naming `what`, unless the text is a JSON object.
Value parse_json(std::string_view text, std::string_view what);

std::string write_json(const Value& value);

}  // namespace trimtab::kuberay
