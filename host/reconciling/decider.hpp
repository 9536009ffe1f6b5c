#pragma once

#include "host/reconciling/fleet_snapshot.hpp"
#include "host/reconciling/remover.hpp"
#include "host/reconciling/replacer.hpp"

namespace trimtab::host {

/// Holds a round when there is reason to: asks the strategies and then the planner, checks the plan, and applies it.
class Decider {
public:
    /// `advise` may be empty.
    Decider(AdviseFunction advise, PlanFunction plan, SavedStates saved, ReconcilerContext& context, Fleet& fleet,
            DemandWatch& demand);

    /// The snapshot has all demand as the cluster shows it.
    void decide(Snapshot snapshot, Seconds report_period);
    /// The latest plan no longer stands, whatever the next snapshot shows.
    void invalidate() { current_ = false; }

    /// These hosts have left the queue for a launch.
    void launched(std::int64_t hosts) { launches_.add(context_.now, hosts); }

    /// Whether the latest plan still stands.
    bool current() const { return current_; }
    /// It also leaves nothing to do, and is not yet due for review.
    bool at_rest() const;
    /// As the planner got it.
    const Snapshot& snapshot() const { return planned_; }
    const Plan& plan() const { return plan_; }
    std::vector<StrategyNote> notes() const;

private:
    /// A count over the last minute.
    class Recent {
    public:
        void add(Seconds now, std::int64_t count) { times_.insert(times_.end(), count, now); }
        std::int64_t count(Seconds now);

    private:
        std::deque<Seconds> times_;
    };

    bool due(const Snapshot& snapshot) const;
    bool idleness_calls_for_round(const Snapshot& snapshot) const;
    /// Takes the snapshot, unless it throws.
    void advise_and_plan(Snapshot& snapshot);
    std::vector<StrategyAdvice> ask_strategies(const Snapshot& snapshot);
    void schedule_next_round();

    AdviseFunction advise_;
    PlanFunction make_plan_;  ///< throws if the plan breaks a rule
    SavedStates saved_;
    ReconcilerContext& context_;
    Fleet& fleet_;
    DemandWatch& demand_;
    Replacer replacer_;
    Remover remover_;
    Snapshot planned_;
    Plan plan_;
    std::vector<StrategyNote> notes_;
    bool current_ = false;
    Seconds review_at_ = 0;
    Recent launches_;
    Recent removals_;
};

}  // namespace trimtab::host
