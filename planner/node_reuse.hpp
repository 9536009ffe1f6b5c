#pragma once

#include <array>

#include "planner/placement/policy_caller.hpp"
#include "planner/removals.hpp"

namespace trimtab::planner {

/// Puts work on the nodes that the cluster has or is about to have.
class NodeReuse {
public:
    NodeReuse(Problem& problem, const Removals& removals, const PluginSpec& policy, const Services& services);

    /// Gives the hosts that have not joined the work that they were bought for, taking it from `left` (by item).
    /// Items of the minimum are a layer of their own, so only they or only the others are looked at.
    void honour(const std::map<std::uint32_t, const Assignment*>& assignments, bool minimum,
                std::vector<std::int64_t>& left);
    /// Whether some host's work no longer waits.
    bool assignments_lapsed() const { return assignments_lapsed_; }

    /// Running nodes, as the policy chooses; then as few as possible of those past their idle timeout; then starting
    /// ones. Headroom and the minimum are no real work, so they are packed onto as few nodes as possible instead.
    void place(PendingItem& pending);
    void place_on_queued(PendingItem& pending) { place_first_fit(pending, queued); }

    /// Takes back all that a gang was given.
    void withdraw(std::uint32_t gang);
    /// Frees every node, since a minimum is about total size. What the nodes hold stays in the plan.
    void begin_minimum();

    /// By node of the snapshot: whether it holds anything.
    std::vector<std::uint8_t> needed() const;
    std::vector<Reuse> reuse() const;

private:
    enum Tier : std::uint8_t { running, expired, starting, queued, tier_count, leaving = tier_count };

    struct Placed {
        std::uint32_t row = 0;
        std::uint32_t item = 0;
        std::uint32_t shape = 0;
        std::int64_t count = 0;
        std::vector<std::uint32_t> devices;
    };

    using Rows = std::vector<std::uint32_t>;

    void honour(std::uint32_t row, std::uint32_t item, std::int64_t& count, std::int64_t& left);
    std::set<std::uint32_t> placed_rows(std::uint32_t gang) const;
    const Rows& rows_with_room(std::uint32_t shape, Tier tier);
    Rows open_rows(const PendingItem& pending, Tier tier);
    void place_by_policy(PendingItem& pending, Tier tier);
    void place_first_fit(PendingItem& pending, Tier tier);
    void take(std::uint32_t row, PendingItem& pending, std::int64_t count, std::uint32_t gpu = no_index);

    Problem& problem_;
    const PluginSpec& policy_spec_;
    const Services& services_;
    std::optional<PolicyCaller> policy_;
    std::vector<Tier> tiers_;  ///< by row
    /// By shape. Room only shrinks, so these only need pruning.
    std::vector<std::optional<std::array<Rows, tier_count>>> with_room_;
    std::vector<std::set<std::uint32_t>> gang_rows_;  ///< by gang: where its STRICT_SPREAD bundles are
    std::vector<std::uint8_t> eligible_;
    std::vector<Placed> placements_;
    bool assignments_lapsed_ = false;
};

}  // namespace trimtab::planner
