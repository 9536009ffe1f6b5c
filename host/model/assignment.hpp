// Carries what a host was bought for from one plan to the next.
#pragma once

#include "host/model/plan.hpp"

namespace trimtab::host {

/// The same for the same work in any snapshot, wherever its row stands.
std::uint64_t fingerprint(const Snapshot& snapshot, WorkRef work);

/// What to put into `Node::assignment` for a host that a plan made from `snapshot` gave these holds.
Assignment assignment_of(const Snapshot& snapshot, const std::vector<Hold>& holds);

}  // namespace trimtab::host
