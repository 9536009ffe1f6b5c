#pragma once

#include "planner/node_reuse.hpp"
#include "planner/rationing/allocation.hpp"
#include "planner/rationing/roomiest.hpp"

namespace trimtab::planner {

/// The choices that one pass over a snapshot takes as given. The planner varies them when a pass falls short.
struct PassOptions {
    /// Work that is placed before anything else.
    Assignments assignments;
    /// Nodes that go in any case, so that their places can be bought again.
    std::vector<Termination> released;
    /// Hosts for the minimum that are bought before anything else, so that the work can use them.
    std::vector<Launch> floor;
    bool avoid_dear_nodes = false;
    /// Plans for the time when the nodes that leave have gone. Such a plan cannot be carried out yet.
    bool look_ahead = false;
};

/// What the passes over one snapshot share.
struct PassContext {
    const Problem& problem;
    ScorerChain& scorer_chain;
    const PluginSpec& policy;
    const Services& services;
};

/// One pass: trim to the limits, serve the work, release what is not needed.
class Attempt {
public:
    enum class Method {
        together,  ///< buys for all the work at once, which is cheapest but may leave a gang incomplete
        in_turn,   ///< makes the most of the limits, one gang or row at a time
        exactly,   ///< the same, after a search for the best use of them if the problem is small
    };

    /// `quotas` is by item, for `together`: only so much is bought for at once, and the rest afterwards.
    Attempt(const PassContext& context, const PassOptions& options, Method method,
            std::span<const std::int64_t> quotas = {});

    /// Its unmet demand has no reasons yet.
    const Plan& plan() const { return plan_; }
    Plan take_plan(bool explained);

    /// A gang was served only in part, or the exact search's answer cannot be followed, so the plan is of no use.
    bool is_void() const { return void_; }
    /// Whether it was made because buying for all the work together had fallen short.
    bool rationed() const { return ranking_.has_value(); }
    /// Whether `exactly` found the problem small enough.
    bool searched() const { return searched_; }
    /// Something that could be served is not, or a type is under its `min_workers`.
    bool fell_short() const { return fell_short_; }
    bool assignments_lapsed() const { return reuse_.assignments_lapsed(); }
    Dearness dearness() const { return reuse_.dearness(); }
    /// By item.
    std::vector<std::int64_t> served() const;
    /// How many unmet shapes no host that stays or is bought could hold, even once its work has ended.
    std::size_t starved() const;
    /// Of the launches, by the scorers. Nothing if cost is not what they choose by, or the pass has not asked.
    std::optional<double> cost_of(const Plan& plan) const;

private:
    using Aim = RoomiestBuyer::Aim;

    void rank_types();
    void search_exactly();
    void follow(const Allocation& allocation);
    void set_aside_impossible_gangs();
    void serve_work_together(std::span<const std::int64_t> quotas);
    void serve_work_in_turn();
    void serve_starved(const Items& items);
    void serve_room(const Items& items, std::span<const std::int64_t> quotas);
    void serve_quotas(const Items& items, std::span<const std::int64_t> quotas);
    void serve_first_claims(const Items& items);
    void serve_rows_in_turn(const Items& items);
    void serve_gang(std::uint32_t gang);
    /// False if it had to be given up.
    bool try_gang(std::uint32_t gang);
    void retry_gangs();
    /// Without an aim, they are bought for together.
    void serve(std::span<const std::uint32_t> items, std::optional<Aim> aim = {});
    void buy(std::vector<PendingItem>& pending_items, std::optional<Aim> aim);
    void give_up(std::uint32_t gang, std::uint32_t item);
    void release();
    void finish();

    const Problem& problem_;
    ScorerChain& scorer_chain_;
    Method method_;
    Removals removals_;
    NodeReuse reuse_;
    Purchases purchases_;
    std::optional<TypeRanking> ranking_;
    std::optional<RoomiestBuyer> roomiest_;
    std::vector<std::int64_t> left_;                ///< by item
    std::map<std::uint32_t, Unmet> unmet_gangs_;    ///< by gang
    std::map<std::uint32_t, std::string> reasons_;  ///< for those, by the shape that found no room
    /// By the number of batches then, and what it needed. An equal gang would fail too, until more has been bought.
    std::map<std::vector<std::int64_t>, std::uint32_t> failed_gangs_;
    Plan plan_;
    bool void_ = false;
    bool searched_ = false;
    bool fell_short_ = false;
};

}  // namespace trimtab::planner
