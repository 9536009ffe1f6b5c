#pragma once

#include <array>

#include "planner/dear_nodes.hpp"
#include "planner/placement/policy_caller.hpp"
#include "planner/removals.hpp"

namespace trimtab::planner {

/// Puts work on the nodes that the cluster has or is about to have.
class NodeReuse {
public:
    /// `avoids_dear`: headroom and the minimum keep no node past its idle timeout that is too dear for them.
    NodeReuse(Problem& problem, const Removals& removals, ScorerChain& scorer_chain, const PluginSpec& policy,
              const Services& services, bool avoids_dear);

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

    /// Of the dearest node that headroom or the minimum has kept, or would have.
    Dearness dearness() const { return dearness_; }
    /// Keeps nodes past their idle timeout for the headroom and the minimum that wait for these launches, or for other
    /// hosts that have yet to join.
    void keep_until_joined(const std::vector<Launch>& launches);

    /// By node of the snapshot: whether it holds anything, or is kept.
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
    void place_spare_room(PendingItem& pending, Tier tier);
    void take(std::uint32_t row, PendingItem& pending, std::int64_t count, std::uint32_t gpu = no_index);

    Problem& problem_;
    ScorerChain& scorer_chain_;
    const PluginSpec& policy_spec_;
    const Services& services_;
    std::optional<PolicyCaller> policy_;
    std::vector<Tier> tiers_;  ///< by row
    /// By shape. Room only shrinks, so these only need pruning.
    std::vector<std::optional<std::array<Rows, tier_count>>> with_room_;
    std::vector<std::set<std::uint32_t>> gang_rows_;  ///< by gang: where its STRICT_SPREAD bundles are
    std::vector<std::uint8_t> eligible_;
    std::vector<Placed> placements_;
    std::vector<std::uint32_t> standing_in_;  ///< rows
    bool avoids_dear_;
    Dearness dearness_ = Dearness::fair;
    bool assignments_lapsed_ = false;
};

}  // namespace trimtab::planner
