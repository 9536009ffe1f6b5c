// The GCS's status, split up without decoding its nodes. The GCS has no call that tells what changed, and lists every
// node in every reply, so digests have to tell.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "gcs.pb.h"

namespace trimtab::ray {

struct NodeRecord {
    std::string_view id;
    /// A wire::Node.
    std::string_view bytes;
    /// Of all that we read of it, but for how long it has been idle.
    std::uint64_t digest = 0;
    std::int64_t idle_ms = 0;
};

/// No digest depends on the order of a list or a map, which the GCS does not keep from one reply to the next.
struct StatusReply {
    /// Empty if `bytes` are not a wire::StatusReply.
    static std::optional<StatusReply> read(std::string bytes);

    /// The nodes point into it.
    std::unique_ptr<const std::string> bytes;
    /// The one that the GCS holds.
    wire::Report report;
    /// Without its nodes.
    wire::State state;
    std::vector<NodeRecord> nodes;
    std::uint64_t nodes_digest = 0;
    /// Of the rest of the state.
    std::uint64_t demand_digest = 0;
};

}  // namespace trimtab::ray
