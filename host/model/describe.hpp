// The model in words, for messages and tables.
#pragma once

#include "host/model/snapshot.hpp"

namespace trimtab::host {

/// Whether the resource is counted in bytes.
bool is_memory(std::string_view resource);

/// "1 task", "40 tasks"
std::string counted(std::int64_t count, std::string_view noun);
/// "0.5", or "32GiB" for memory.
std::string describe(std::string_view resource, Sum amount);
/// "{CPU: 8, memory: 32GiB}"
std::string describe(const Resources& resources);
/// "zone in (a, b), market not in (spot)"
std::string describe(const Selector& selector);
std::string describe(const Request& request);

}  // namespace trimtab::host
