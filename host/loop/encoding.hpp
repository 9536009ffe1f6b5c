// The JSON in a journal's columns. Amounts stay in ten-thousandths, so nothing is rounded. Decoding throws InputError.
#pragma once

#include "host/reconciling/removal.hpp"

namespace trimtab::host {

std::string encode(const Resources& resources);
std::string encode(const Labels& labels);
std::string encode(const NodeType& type);
/// Empty text for none.
std::string encode(const std::optional<Removal>& removal);

Resources decode_resources(std::string_view json);
Labels decode_labels(std::string_view json);
NodeType decode_node_type(std::string_view json);
std::optional<Removal> decode_removal(std::string_view json);

}  // namespace trimtab::host
