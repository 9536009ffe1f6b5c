#pragma once

#include "host/model/snapshot.hpp"
#include "tools/cost/entries.hpp"

namespace trimtab::tools {

/// Who a joined node's cost falls to: jobs, `no_job::unknown` or `no_job::idle`, with shares that add up to 1. The
/// names last as long as the node does.
std::map<std::string_view, double> job_shares(const Node& node);

}  // namespace trimtab::tools
