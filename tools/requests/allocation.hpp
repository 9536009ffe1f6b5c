// Shares the cluster's total size out among requesters.
#pragma once

#include <unordered_map>

#include "tools/requests/node_view.hpp"
#include "tools/requests/resource_request.hpp"

namespace trimtab::tools {

struct Allocation {
    /// For each request and each of its shapes, how many are granted. They are always the first in the request's list.
    std::vector<std::vector<std::int64_t>> granted;
    /// What each request that wants the remainder gets besides: a bundle for each node that has any.
    std::vector<Resources> shares;
};

/// The totals of the nodes that can be allocated. Sparse, since a node may have a resource that no other has.
class Capacity {
public:
    explicit Capacity(const NodeView& view);

    /// Serves the requests in the order given. Each bundle takes the first node that it fits, or is skipped.
    Allocation allocate(std::span<const ResourceRequest> requests) const;

private:
    class Search;

    struct Resource {
        std::string name;
        std::vector<std::size_t> nodes;  ///< that have it
    };

    std::vector<Resources> shares_of(const std::vector<Amount>& left, std::int64_t sharers) const;

    std::unordered_map<std::string, std::size_t> numbers_;
    std::vector<Resource> resources_;
    std::vector<std::size_t> all_nodes_;
    // A slot is one resource of one node. Those of node N run from first_slot_[N] to first_slot_[N + 1].
    std::vector<std::size_t> first_slot_{0};
    std::vector<std::size_t> resource_of_slot_;
    std::vector<Amount> total_of_slot_;
};

}  // namespace trimtab::tools
