#pragma once

#include "host/model/planner.hpp"
#include "host/reconciling/fleet.hpp"

namespace trimtab::host {

/// Carries out a plan's terminations. What is over a limit goes at once. An idle or unneeded worker goes once every
/// plan has wanted that for a while.
class Remover {
public:
    Remover(const PlanFunction& plan, ReconcilerContext& context, Fleet& fleet)
        : make_plan_(plan), context_(context), fleet_(fleet) {}

    /// `with_all_demand` gives the snapshot with the demand that buys nothing yet, if there is any. Such demand still
    /// keeps the nodes that it would need. Returns how many running workers it has removed.
    std::int64_t follow(const Snapshot& snapshot, const Plan& plan, Seconds report_period,
                        const std::function<std::optional<Snapshot>()>& with_all_demand);

private:
    void defer_over_limit(const Node& node);
    void withdraw_others(const std::set<WorkerId>& named);
    void spare_needed(std::vector<Termination>& due, const Snapshot& cautious);
    void remove(const Node& node, Termination::Reason reason);

    const PlanFunction& make_plan_;
    ReconcilerContext& context_;
    Fleet& fleet_;
    ScalingDecision decision_;  ///< of the plan that is being followed
    std::int64_t removed_ = 0;
};

}  // namespace trimtab::host
