#pragma once

#include "planner/node_reuse.hpp"
#include "planner/purchases.hpp"
#include "planner/scorer_chain.hpp"

namespace trimtab::planner {

/// The choices that one pass over a snapshot takes as given. The planner varies them when a pass falls short.
struct PassOptions {
    /// By node: the work that a host which has not joined gets before anything else is placed.
    std::map<std::uint32_t, const Assignment*> assignments;
    /// Nodes that go in any case, so that their places can be bought again.
    std::vector<Termination> released;
    /// Work that is served before the rest. A gang is named by its bundle 0.
    std::set<WorkRef> urgent;
    /// Rows of demand that get room for one request before anything else is served.
    std::set<std::uint32_t> starved;
    /// Hosts for the minimum that are bought before anything else, so that the work can use them.
    std::vector<Launch> floor;
    /// Buying for all gangs together is cheaper, but only one at a time can each be all or nothing.
    bool gangs_in_turn = false;
    bool keep_shares = true;
    bool avoid_dear_nodes = false;
    /// Plans for the time when the nodes that leave have gone. Such a plan cannot be carried out yet.
    bool look_ahead = false;
};

struct Plugins {
    const PluginSpec& policy;
    const Services& services;
    std::span<const ScorerSlot> scorers;
    std::span<const StatedPrice> prices;
    std::uint64_t market_generation = 0;
};

/// One pass: trim to the limits, serve the work, release what is not needed.
class Attempt {
public:
    Attempt(const Rules& rules, const Snapshot& snapshot, const PassOptions& options, const Plugins& plugins);

    const Plan& plan() const { return plan_; }
    Plan take_plan() { return std::move(plan_); }
    Explanation explain();

    /// Some gang was served only in part, so the plan is of no use.
    bool broke_a_gang() const { return broke_a_gang_; }
    /// Something that could be served is not, or a type is under its `min_workers`.
    bool fell_short() const { return fell_short_; }
    bool assignments_lapsed() const { return reuse_.assignments_lapsed(); }
    Dearness dearness() const { return reuse_.dearness(); }
    const Problem& problem() const { return problem_; }
    /// The unmet rows of demand that no node which stays or is bought could hold, even once its work has ended.
    std::set<std::uint32_t> starved() const;

private:
    using Items = std::vector<std::uint32_t>;

    Items items_of(WorkRef::Kind kind) const;
    void set_aside_impossible_gangs();
    void serve_one_each(const std::set<std::uint32_t>& rows);
    void serve_work(const PassOptions& options);
    void serve_gang(std::uint32_t gang);
    bool serve_whole(const Items& items);
    void serve_without(std::uint32_t gang, std::uint32_t type);
    void retry_gangs();
    void serve(const Items& items);
    void give_up(std::uint32_t gang, std::uint32_t item);
    Seconds pause_of(std::uint32_t item) const;
    void release();
    void finish();

    Problem problem_;
    ScorerChain scorer_chain_;
    Removals removals_;
    NodeReuse reuse_;
    Purchases purchases_;
    std::vector<std::int64_t> left_;  ///< by item
    std::vector<Items> gang_items_;
    Plan plan_;
    bool keep_shares_;
    bool broke_a_gang_ = false;
    bool fell_short_ = false;
};

}  // namespace trimtab::planner
