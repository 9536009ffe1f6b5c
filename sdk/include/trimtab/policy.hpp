// Write a placement policy: derive from RankingPolicy, or from Policy for full control, and name the class in
// TRIMTAB_POLICY. abi/policy.h documents the columns.
#pragma once

#include "trimtab/abi/policy.h"
#include "trimtab/plugin.hpp"

namespace trimtab {

inline constexpr std::uint32_t no_index = TRIMTAB_NO_INDEX;

namespace column {
inline constexpr std::uint32_t cpu = TRIMTAB_COLUMN_CPU;
inline constexpr std::uint32_t memory = TRIMTAB_COLUMN_MEMORY;
inline constexpr std::uint32_t object_store = TRIMTAB_COLUMN_OBJECT_STORE;
inline constexpr std::uint32_t gpu = TRIMTAB_COLUMN_GPU;
}  // namespace column

using Need = trimtab_need;

/// How many requests for `need` fit devices with these free amounts. A share never spans two.
inline std::int64_t gpu_copies(std::span<const Amount> devices, Amount need) {
    if (need >= one) return std::ranges::count(devices, one) / (need / one);
    std::int64_t copies = 0;
    for (const Amount free : devices) copies += free / need;
    return copies;
}

/// The cluster as columns, sorted by node id.
class Nodes {
public:
    explicit Nodes(const trimtab_nodes* nodes) : nodes_(nodes) {}

    std::uint32_t size() const { return nodes_->count; }
    std::uint64_t generation() const { return nodes_->generation; }
    std::span<const std::uint32_t> changed() const { return {nodes_->changed, nodes_->changed_count}; }
    /// Whether only joins, departures and `changed` set this generation apart from that earlier one.
    bool continues(std::uint64_t generation) const {
        return nodes_->struct_size >= TRIMTAB_SIZE_THROUGH(trimtab_nodes, previous_index) && generation != 0 &&
               nodes_->previous_generation == generation;
    }
    /// If it continues one: the node's index there, or `no_index` if it is new.
    std::uint32_t previous_index(std::uint32_t node) const { return nodes_->previous_index[node]; }

    std::size_t column_count() const { return nodes_->resources.count; }
    std::string_view resource(std::uint32_t column) const { return detail::view(nodes_->resources.items[column]); }
    std::span<const Amount> total(std::uint32_t column) const { return {nodes_->total[column], size()}; }
    std::span<const Amount> available(std::uint32_t column) const { return {nodes_->available[column], size()}; }

    std::string_view id(std::uint32_t node) const { return detail::view(nodes_->ids[node]); }
    /// The free amount of each device.
    std::span<const Amount> gpus(std::uint32_t node) const {
        return {nodes_->gpu_free + nodes_->gpu_offsets[node], nodes_->gpu_free + nodes_->gpu_offsets[node + 1]};
    }
    std::optional<std::string_view> label(std::uint32_t node, std::string_view key) const {
        for (const auto& label : std::span(nodes_->labels[node].items, nodes_->labels[node].count)) {
            if (detail::view(label.key) == key) return detail::view(label.value);
        }
        return std::nullopt;
    }

    bool has_room(std::uint32_t node, std::span<const Need> needs) const {
        for (const Need& need : needs) {
            if (nodes_->available[need.column][node] < need.amount) return false;
            if (need.column == column::gpu && gpu_copies(gpus(node), need.amount) == 0) return false;
        }
        return true;
    }

    /// How many such requests the node has room for, up to `most`.
    std::int64_t room(std::uint32_t node, std::span<const Need> needs, std::int64_t most = unlimited) const {
        for (const Need& need : needs) {
            most = std::min(most, nodes_->available[need.column][node] / need.amount);
            if (need.column == column::gpu) most = std::min(most, gpu_copies(gpus(node), need.amount));
        }
        return most;
    }

private:
    const trimtab_nodes* nodes_;
};

/// Some equal requests to be placed, and the answer.
class Placement {
public:
    explicit Placement(const trimtab_place_call* call) : call_(call) {}

    Nodes nodes() const { return Nodes(call_->nodes); }
    std::span<const Need> needs() const { return {call_->needs, call_->need_count}; }
    Amount need(std::uint32_t column) const {
        for (const Need& need : needs()) {
            if (need.column == column) return need.amount;
        }
        return 0;
    }
    std::int64_t count() const { return call_->count; }
    std::int64_t max_per_node() const { return call_->max_per_node; }
    std::uint32_t shape() const { return call_->shape; }
    std::uint32_t preferred() const { return call_->preferred; }
    bool hypothetical() const { return (call_->flags & TRIMTAB_PLACE_HYPOTHETICAL) != 0; }
    bool repeat() const { return (call_->flags & TRIMTAB_PLACE_REPEAT) != 0; }

    /// Per node: whether it may take the request once it has room.
    std::span<const std::uint8_t> eligible() const { return {call_->eligible, call_->nodes->count}; }
    bool fits(std::uint32_t node) const { return call_->eligible[node] != 0 && nodes().has_room(node, needs()); }
    /// How many of the requests the node can take now.
    std::int64_t room(std::uint32_t node) const {
        return fits(node) ? nodes().room(node, needs(), std::min(count(), max_per_node())) : 0;
    }

    /// Proposes a node. `gpu` is its device for a share; by default the fullest that fits.
    void pick(std::uint32_t node, std::int64_t count = 1, std::uint32_t gpu = no_index) {
        if (*call_->pick_count >= call_->pick_capacity) throw std::length_error("more picks than nodes");
        call_->picks[(*call_->pick_count)++] = {node, gpu, count};
    }
    /// Says that nothing has room, and which eligible node to wait for.
    void queue_on(std::uint32_t node) { pick(node, 0); }

private:
    const trimtab_place_call* call_;
};

class Policy : public detail::Interface {
public:
    /// Picks nodes for up to `placement.count()` requests. The host asks again for any that are left.
    virtual void place(Placement& placement) = 0;
};

/// A policy that only has to compare nodes. Equal requests fill the best node, then the next.
class RankingPolicy : public Policy {
public:
    /// Higher is better, and ties go by node id. Asked only of nodes that have room.
    virtual double rank(const Placement& placement, std::uint32_t node) = 0;

    void place(Placement& placement) override {
        order_.clear();
        for (std::uint32_t node = 0; node < placement.nodes().size(); ++node) {
            if (placement.fits(node)) order_.emplace_back(-rank(placement, node), node);
        }
        std::int64_t left = placement.count();
        const auto best = std::span(order_).first(std::min(order_.size(), static_cast<std::size_t>(left)));
        std::partial_sort(order_.begin(), order_.begin() + std::ssize(best), order_.end());
        for (const auto& [worth, node] : best) {
            const std::int64_t count = std::min(left, placement.room(node));
            placement.pick(node, count);
            left -= count;
            if (left == 0) break;
        }
    }

private:
    std::vector<std::pair<double, std::uint32_t>> order_;
};

namespace detail {

struct PolicyBinding {
    using Base = Policy;

    static trimtab_status place(void* instance, const trimtab_place_call* call, const trimtab_error* error) noexcept {
        return guarded(error, [&] {
            Placement placement(call);
            static_cast<Policy*>(instance)->place(placement);
        });
    }

    static constexpr std::string_view id = TRIMTAB_POLICY_TABLE;
    static constexpr trimtab_policy table{TRIMTAB_POLICY_SIZE, 0, place};
};

}  // namespace detail
}  // namespace trimtab

#define TRIMTAB_POLICY(Plugin, name, description) \
    TRIMTAB_DETAIL_EXPORT(PolicyBinding, "policy", Plugin, name, description)
