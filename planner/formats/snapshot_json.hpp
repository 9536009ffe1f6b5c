#pragma once

#include <array>
#include "host/base/field.hpp"
#include "host/model/rules.hpp"
#include "planner/namespace.hpp"

namespace trimtab::planner {

inline constexpr std::array<std::string_view, 4> work_kind_names{"other", "task", "actor", "bundle"};

/// Fills in each node's defaults from its type, and logs a warning for amounts that it has to clamp.
Snapshot parse_snapshot(const Field& root, const Rules& rules, Seconds now = 0);
Snapshot read_snapshot(const std::filesystem::path& file, const Rules& rules);

/// JSON that reads back as the same snapshot, less any assignment whose work is no longer waiting.
std::string snapshot_json(const Snapshot& snapshot, const Rules& rules);

std::string_view name_of(Node::State state);

/// What a node has when it gives no `total`.
Resources declared_total(const NodeType& type, bool leader);

}  // namespace trimtab::planner
