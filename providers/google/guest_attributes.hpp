// What a machine says of itself in its guest attributes. It needs no credentials to write them, and Google keeps them
// while the machine is stopped. Each of ours holds the time at which it was written.
#pragma once

#include <ctime>

#include "providers/google/json_fields.hpp"

namespace trimtab::google::guest {

inline constexpr const char* query_path = "trimtab/";
/// The machine has lost its Ray, and is ending itself.
inline constexpr const char* ended = "ended";
/// Its operating system has begun to shut down.
inline constexpr const char* shutdown = "shutdown";

/// A line of Bash that writes the attribute.
std::string write(std::string_view key);

/// When the attribute was written, or 0. `attributes` is one machine's reply to a query for `query_path`.
std::time_t written_at(const Json& attributes, std::string_view key);

}  // namespace trimtab::google::guest
