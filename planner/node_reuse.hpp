#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include "planner/dear_nodes.hpp"
#include "planner/removals.hpp"
#include "planner/shortlist.hpp"

namespace trimtab::planner {

/// By node of the snapshot: the work that a host which has not joined was bought for.
using Assignments = std::map<std::uint32_t, const Assignment*>;

/// Puts work on the nodes that the cluster has or is about to have.
class NodeReuse {
public:
    /// `avoids_dear`: headroom and the minimum keep no node past its idle timeout that is too dear for them.
    NodeReuse(const Problem& problem, const Removals& removals, ScorerChain& scorer_chain, const PluginSpec& policy,
              const Services& services, bool avoids_dear);

    /// Gives the hosts that have not joined the work that they were bought for, taking it from `left` (by item).
    /// Items of the minimum are a layer of their own, so only they or only the others are looked at.
    void honour(const Assignments& assignments, bool minimum, std::vector<std::int64_t>& left);
    /// Whether some host's work no longer waits.
    bool assignments_lapsed() const { return assignments_lapsed_; }

    /// Running nodes, as the policy chooses; then as few as possible of those past their idle timeout; then starting
    /// ones. Headroom and the minimum are no real work, so they are packed onto as few nodes as possible instead.
    void place(PendingItem& pending);
    void place_on_queued(PendingItem& pending) { place_first_fit(pending, queued); }
    /// Puts as much of this on the row as may go there, and says how much that is.
    std::int64_t place_on(std::uint32_t row, Held held);

    /// Up to `most` of the rows that could take a request of the item now, under this selector.
    std::vector<std::uint32_t> open_rows(std::uint32_t item, std::uint32_t shape, std::size_t most);
    const Bin& room(std::uint32_t row) const { return free_[row]; }
    /// Whether the node goes unless it is given work.
    bool is_spare(std::uint32_t row) const { return (free_.tags(row) & (tag(expired) | tag(queued))) != 0; }
    /// Whether the node is on its way out, or may never come.
    bool is_out(std::uint32_t row) const { return free_.tags(row) == 0; }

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
    /// A node that stays is in one of the first five. `running` is the first two together.
    enum Tier : std::uint8_t { busy, idle, expired, starting, queued, running, tier_count };

    struct Placed {
        std::uint32_t row = 0;
        Held held;                         ///< its count is 0 once it is withdrawn
        std::uint32_t earlier = no_index;  ///< the one before, of the same gang
        std::uint32_t first_device = 0;    ///< in `devices_`
    };

    using GangRow = std::pair<std::uint32_t, std::uint32_t>;
    using GangSearch = std::tuple<std::uint32_t, std::uint32_t, Tier>;

    static FirstFit::Tags tag(Tier tier) { return tier == running ? 1U << busy | 1U << idle : 1U << tier; }
    std::int64_t room_for(std::uint32_t row, const PendingItem& pending) const;
    template <class Visit>
    void each_open_row(const PendingItem& pending, Tier tier, Visit visit);
    std::int64_t honour(std::uint32_t row, std::uint32_t item, std::int64_t count);
    void place_by_policy(PendingItem& pending);
    void place_first_fit(PendingItem& pending, Tier tier);
    void place_spare_room_on_expired(PendingItem& pending);
    void take(std::uint32_t row, PendingItem& pending, std::int64_t count, std::uint32_t gpu = no_index);

    const Problem& problem_;
    ScorerChain& scorer_chain_;
    const PluginSpec& policy_spec_;
    const Services& services_;
    std::optional<Shortlist> shortlist_;
    std::vector<std::uint32_t> shortlisted_;
    FirstFit free_;  ///< by row, tagged with the tier
    FirstFit::Tags tiers_present_ = 0;
    std::vector<std::array<FirstFit::Cursor, tier_count>> cursors_;  ///< by shape
    /// For STRICT_SPREAD gangs of many rows, by gang, shape and tier.
    boost::unordered_flat_map<GangSearch, FirstFit::Cursor, boost::hash<GangSearch>> gang_cursors_;
    boost::unordered_flat_set<GangRow, boost::hash<GangRow>> gang_rows_;  ///< where STRICT_SPREAD bundles are
    std::vector<Placed> placements_;
    std::vector<std::uint32_t> last_of_gang_;  ///< by gang: its latest placement
    std::vector<std::uint32_t> devices_;       ///< those that gangs have taken
    std::vector<std::uint32_t> holds_;         ///< by row: how many placements it has
    std::vector<std::uint32_t> standing_in_;   ///< rows
    bool avoids_dear_;
    Dearness dearness_ = Dearness::fair;
    bool assignments_lapsed_ = false;
};

}  // namespace trimtab::planner
