// A node type's real size, which is often a little under what the cloud's catalogue says.
#pragma once

#include "host/model/rules.hpp"

namespace trimtab::host {

/// Raises `sizes` to what the measured nodes show. The caller drops a type's entry when its definition changes.
void learn_sizes(const Rules& rules, const std::vector<Node>& nodes, LearnedSizes& sizes);

/// Keeps in `learned` the memory, accelerator models and labels that every node of a type has shown so far.
void learn_undeclared(const Rules& rules, const std::vector<Node>& nodes, LearnedUndeclared& learned);

/// What a new host of the type will have, a slice's leader resources aside.
const Resources& real_size(const NodeType& type, const LearnedSizes& sizes);

}  // namespace trimtab::host
