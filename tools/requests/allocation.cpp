#include "tools/requests/allocation.hpp"

namespace trimtab::tools {
namespace {

/// A head that runs no work is left out, or its memory would be handed to requesters who cannot use it.
bool takes_work(const Node& node) {
    const bool computes = amount_of(node.total, "CPU") > 0 || amount_of(node.total, "GPU") > 0;
    return node.state == Node::State::running && (computes || !node.head);
}

}  // namespace

/// First fit for one shape. Room only shrinks, so a node that was passed over is never looked at again.
class Capacity::Search {
public:
    Search(const Capacity& capacity, const Resources& shape) : capacity_(&capacity), ahead_(capacity.all_nodes_) {
        for (const auto& [name, amount] : shape) {
            const auto number = capacity.numbers_.find(name);
            if (number == capacity.numbers_.end()) {
                ahead_ = {};
                return;
            }
            needs_.push_back({number->second, amount});
            const std::vector<std::size_t>& holders = capacity.resources_[number->second].nodes;
            if (holders.size() < ahead_.size()) ahead_ = holders;
        }
    }

    /// Takes up to `count` bundles out of `left`, and says how many.
    std::int64_t take(std::int64_t count, std::vector<Amount>& left) {
        std::int64_t taken = 0;
        for (; !ahead_.empty(); ahead_ = ahead_.subspan(1)) {
            taken += take_on(ahead_.front(), count - taken, left);
            if (taken == count) break;
        }
        return taken;
    }

private:
    struct Need {
        std::size_t resource = 0;
        Amount amount = 0;
        std::size_t slot = 0;  ///< on the node in hand
    };

    std::int64_t take_on(std::size_t node, std::int64_t count, std::vector<Amount>& left) {
        const std::size_t end = capacity_->first_slot_[node + 1];
        for (Need& need : needs_) {
            need.slot = capacity_->first_slot_[node];
            while (need.slot < end && capacity_->resource_of_slot_[need.slot] != need.resource) ++need.slot;
            if (need.slot == end || left[need.slot] < need.amount) return 0;
            count = std::min(count, left[need.slot] / need.amount);
        }
        for (const Need& need : needs_) left[need.slot] -= need.amount * count;
        return count;
    }

    const Capacity* capacity_;
    std::span<const std::size_t> ahead_;
    std::vector<Need> needs_;
};

Capacity::Capacity(const NodeView& view) {
    for (const auto& report : view.nodes) {
        if (!takes_work(report->node)) continue;
        const std::size_t node = all_nodes_.emplace_back(all_nodes_.size());
        for (const auto& [name, amount] : report->node.total) {
            if (is_implicit(name)) continue;
            const auto [number, added] = numbers_.try_emplace(name, resources_.size());
            if (added) resources_.push_back({name});
            resources_[number->second].nodes.push_back(node);
            resource_of_slot_.push_back(number->second);
            total_of_slot_.push_back(amount);
        }
        first_slot_.push_back(total_of_slot_.size());
    }
}

Allocation Capacity::allocate(std::span<const ResourceRequest> requests) const {
    Allocation allocation;
    std::vector<Amount> left = total_of_slot_;
    for (const ResourceRequest& request : requests) {
        std::vector<Search> searches;
        searches.reserve(request.bundles->shapes.size());
        for (const BundleList::Shape& shape : request.bundles->shapes) searches.emplace_back(*this, shape.resources);
        std::vector<std::int64_t>& granted = allocation.granted.emplace_back(searches.size());
        for (const auto& [shape, count] : request.bundles->runs) granted[shape] += searches[shape].take(count, left);
    }
    const std::int64_t sharers = std::ranges::count(requests, true, &ResourceRequest::remaining);
    if (sharers > 0) allocation.shares = shares_of(left, sharers);
    return allocation;
}

std::vector<Resources> Capacity::shares_of(const std::vector<Amount>& left, std::int64_t sharers) const {
    std::vector<Resources> shares;
    for (const std::size_t node : all_nodes_) {
        Resources share;
        bool any = false;
        for (std::size_t slot = first_slot_[node]; slot < first_slot_[node + 1]; ++slot) {
            const Amount whole_units = left[slot] / sharers / one * one;
            share.emplace_hint(share.end(), resources_[resource_of_slot_[slot]].name, whole_units);
            any |= whole_units > 0;
        }
        if (any) shares.push_back(std::move(share));
    }
    return shares;
}

}  // namespace trimtab::tools
