#pragma once

#include <limits>

#include "trimtab/policy.hpp"

namespace trimtab::policies {

/// Which of a request's eligible nodes are considered.
enum class Pool : std::uint8_t {
    with_room,
    with_room_and_no_gpus,
    with_room_and_gpus,
    all,
};

/// The conditions for being in a pool that do not depend on what is free.
inline bool may_join(Pool pool, const Placement& placement, std::uint32_t node) {
    if (placement.eligible()[node] == 0) return false;
    if (pool == Pool::with_room || pool == Pool::all) return true;
    return (placement.nodes().total(column::gpu)[node] > 0) == (pool == Pool::with_room_and_gpus);
}

inline bool is_in(Pool pool, const Placement& placement, std::uint32_t node) {
    return may_join(pool, placement, node) &&
           (pool == Pool::all || placement.nodes().has_room(node, placement.needs()));
}

/// `is_in` for many nodes. Which of them pass is unpredictable, so the common conditions are tested without a branch.
class PoolFilter {
public:
    PoolFilter(Pool pool, const Placement& placement) : placement_(placement) {
        if (pool == Pool::with_room_and_no_gpus) barred_ = 1;
        if (pool == Pool::with_room_and_gpus) barred_ = 0;
        if (pool == Pool::all) return;
        for (const Need& need : placement.needs()) {
            if (need.column == column::cpu) cpu_ = need.amount;
            if (need.column == column::memory) memory_ = need.amount;
            if (need.column == column::gpu) gpu_ = need.amount;
            has_other_needs_ |= need.column != column::cpu && need.column != column::memory;
        }
    }

    /// Copies the nodes that are in the pool, and returns their number. There must be room for them all.
    std::int64_t copy(std::span<const std::uint32_t> nodes, std::uint32_t* to) const {
        const Nodes columns = placement_.nodes();
        const auto eligible = placement_.eligible();
        const auto cpu = columns.available(column::cpu);
        const auto memory = columns.available(column::memory);
        const auto gpu = columns.available(column::gpu);
        const auto all_gpus = columns.total(column::gpu);
        std::uint32_t* end = to;
        for (const std::uint32_t node : nodes) {
            *end = node;
            end += eligible[node] & int{cpu[node] >= cpu_} & int{memory[node] >= memory_} & int{gpu[node] >= gpu_} &
                   int{Amount{all_gpus[node] > 0} != barred_};
        }
        const auto lacks_room = [&](std::uint32_t node) { return !columns.has_room(node, placement_.needs()); };
        return (has_other_needs_ ? std::remove_if(to, end, lacks_room) : end) - to;
    }

private:
    static constexpr Amount no_need = std::numeric_limits<Amount>::min();

    Placement placement_;
    Amount barred_ = -1;  ///< 1 for nodes with GPUs, 0 for those without, or -1 for neither
    Amount cpu_ = no_need;
    Amount memory_ = no_need;
    Amount gpu_ = no_need;
    bool has_other_needs_ = false;
};

}  // namespace trimtab::policies
