#include "planner/search.hpp"

#include "host/model/assignment.hpp"
#include "host/model/money.hpp"
#include "planner/giving_way.hpp"

namespace trimtab::planner {
namespace {

/// Gangs, and requests.
std::pair<Sum, Sum> unmet_work(const Plan& plan) {
    const std::array<Sum, 4> counts = unmet_by_kind(plan);
    return {counts[static_cast<std::size_t>(WorkRef::Kind::gang)],
            counts[static_cast<std::size_t>(WorkRef::Kind::demand)]};
}

bool buys_only_part_of(const Plan& plan, const Plan& rival) {
    std::map<std::uint32_t, std::int64_t> spared;
    for (const Launch& launch : rival.launch) spared[launch.type] += launch.count;
    for (const Launch& launch : plan.launch) spared[launch.type] -= launch.count;
    return std::ranges::none_of(spared, [](const auto& entry) { return entry.second < 0; }) &&
           std::ranges::any_of(spared, [](const auto& entry) { return entry.second > 0; });
}

class Search {
public:
    Search(const Rules& rules, const Snapshot& snapshot, const Plugins& plugins)
        : rules_(rules),
          snapshot_(snapshot),
          plugins_(plugins),
          problem_(rules, snapshot),
          scorer_chain_(problem_, plugins.scorers, ++plugins.markets_shown, plugins.prices) {}

    SearchResult run(Planner::Explain explain) {
        for (std::uint32_t index = 0; index < snapshot_.nodes.size(); ++index) {
            const Node& node = snapshot_.nodes[index];
            if (!node.joined() && !node.assignment.empty()) options_.assignments[index] = &node.assignment;
        }
        best_ = attempt(options_);
        if (!best_->plan().launch.empty() || best_->fell_short()) recover_assignments();
        if (best_->assignments_lapsed()) spare_queued_hosts();
        if (best_->fell_short()) reuse_released_places();
        if (best_->fell_short()) have_idle_nodes_give_way();
        if (best_->dearness() != Dearness::fair) avoid_dear_nodes();
        buy_minimum_first();
        using enum Planner::Explain;
        Plan plan = best_->take_plan(explain == yes || (explain == if_launching && !best_->plan().launch.empty()));
        // A scorer's cap is for one plan, and the next would get it again.
        return {std::move(plan), unsettled_ && !scorer_chain_.has_caps()};
    }

private:
    std::unique_ptr<Attempt> attempt(const PassOptions& options) {
        auto made = best_attempt({problem_, scorer_chain_, plugins_.policy, plugins_.services}, options);
        unsettled_ = unsettled_ || made->fell_short() || made->rationed() || made->dearness() != Dearness::fair;
        return made;
    }

    std::vector<Launch> launches_for(const Snapshot& other) const {
        return Search(rules_, other, plugins_).attempt({})->plan().launch;
    }

    template <class Better>
    bool adopt_if(PassOptions options, Better better) {
        auto made = attempt(options);
        return better(made->plan(), best_->plan()) && adopt(std::move(made), std::move(options));
    }

    bool adopt(std::unique_ptr<Attempt> made, PassOptions options) {
        if (gives_way_for_nothing(made->plan(), rules_, snapshot_)) return false;
        best_ = std::move(made);
        options_ = std::move(options);
        return true;
    }

    static bool does_as_well_without_buying(const Plan& plan, const Plan& rival) {
        return plan.launch.empty() && unmet_by_kind(plan) <= unmet_by_kind(rival);
    }

    /// After a restart nobody remembers what the hosts on their way were bought for, and first fit may not find the
    /// packing again. Planning as if they were not there does, since equal input gives an equal plan.
    void recover_assignments() {
        const auto forgotten = [](const Node& node) { return !node.joined() && node.assignment.empty(); };
        if (std::ranges::none_of(snapshot_.nodes, forgotten) || !options_.assignments.empty()) return;
        Snapshot without = snapshot_;
        std::erase_if(without.nodes, forgotten);
        without.recent_launches = 0;
        std::vector<Launch> launches = launches_for(without);

        // By type, and by whether its hosts have the leader's resources.
        std::map<std::pair<std::uint32_t, bool>, std::deque<Launch*>> unmatched;
        for (Launch& launch : launches) {
            const bool leads = launch.leader && !rules_.node_types[launch.type].leader_resources.empty();
            unmatched[{launch.type, leads}].push_back(&launch);
        }
        PassOptions options = options_;
        for (std::uint32_t index = 0; index < snapshot_.nodes.size(); ++index) {
            const Node& node = snapshot_.nodes[index];
            const std::uint32_t type = problem_.node_types[index];
            if (!forgotten(node) || type == no_index) continue;
            const Resources& leader = rules_.node_types[type].leader_resources;
            std::deque<Launch*>& rows =
                unmatched[{type, !leader.empty() && node.total.contains(leader.begin()->first)}];
            if (rows.empty()) continue;
            options.assignments[index] = &recovered_.emplace_back(assignment_of(without, rows.front()->holds));
            if (--rows.front()->count == 0) rows.pop_front();
        }
        adopt_if(std::move(options), does_as_well_without_buying);
    }

    /// Where work has gone from hosts that are already starting, they may take that of hosts that are only queued.
    void spare_queued_hosts() {
        PassOptions options = options_;
        const auto dropped = std::erase_if(options.assignments, [&](const auto& entry) {
            return snapshot_.nodes[entry.first].state == Node::State::queued;
        });
        if (dropped == 0) return;
        adopt_if(std::move(options), [](const Plan& plan, const Plan& rival) {
            return does_as_well_without_buying(plan, rival) && plan.terminate.size() > rival.terminate.size();
        });
    }

    /// Idle and queued nodes that go make room under the limits for the nodes that are needed.
    void reuse_released_places() {
        const auto& terminations = best_->plan().terminate;
        const auto for_limit = [](const Termination& row) { return row.reason == Termination::Reason::max_workers; };
        if (std::ranges::all_of(terminations, for_limit)) return;
        PassOptions options = options_;
        options.released = terminations;
        adopt_if(std::move(options),
                 [](const Plan& plan, const Plan& rival) { return unmet_by_kind(plan) <= unmet_by_kind(rival); });
    }

    void have_idle_nodes_give_way() {
        const std::vector<Removals::Unit> units = units_that_may_give_way(problem_, best_->plan());
        if (units.empty()) return;
        // A queued host may be the very one that an earlier plan made way for.
        std::vector<Termination> released = best_->plan().terminate;
        const auto spared = std::erase_if(released, [&](const Termination& row) {
            return row.reason == Termination::Reason::max_workers &&
                   snapshot_.nodes[row.node].state == Node::State::queued;
        });
        if (!give_way(units, std::move(released)) && spared > 0) give_way(units, best_->plan().terminate);
    }

    /// Sees what could be launched with all these units gone, and then keeps those that are not in its way.
    bool give_way(const std::vector<Removals::Unit>& units, std::vector<Termination> released) {
        PassOptions options = options_;
        options.released = std::move(released);
        PassOptions all_gone = options;
        all_gone.look_ahead = true;
        for (const Removals::Unit& unit : units) {
            for (const std::uint32_t node : unit) all_gone.released.push_back({node, Termination::Reason::gives_way});
        }
        const Plan ahead = attempt(all_gone)->plan();
        if (unmet_by_kind(ahead) >= unmet_by_kind(best_->plan())) return false;
        const std::vector<Termination> leaving = fewest_to_give_way(problem_, units, best_->plan(), ahead);
        if (leaving.empty()) return false;
        options.released.insert(options.released.end(), leaving.begin(), leaving.end());
        // Under `[limits]` the launches follow only once the nodes have gone, and until then headroom may be short.
        return adopt_if(std::move(options),
                        [](const Plan& plan, const Plan& rival) { return unmet_work(plan) <= unmet_work(rival); });
    }

    /// Of the launches, and of the nodes that would go but for what the plan puts on them.
    double avoidable_cost(const Plan& plan) const {
        double cost = plan.cost_per_hour;
        for (const Reuse& reuse : plan.reuse) {
            const Node& node = snapshot_.nodes[reuse.node];
            if (node.expired() || node.state == Node::State::queued)
                cost += price_of(node, rules_.find_type(node.type));
        }
        return cost;
    }

    /// Moves headroom and the minimum off idle nodes that cost far more than they need, if other hosts can be had.
    void avoid_dear_nodes() {
        const bool unpriced = best_->dearness() == Dearness::by_scorers;
        PassOptions options = options_;
        options.avoid_dear_nodes = true;
        auto made = attempt(options);
        if (unmet_by_kind(made->plan()) > unmet_by_kind(best_->plan()) && !made->plan().terminate.empty()) {
            options.released = made->plan().terminate;
            made = attempt(options);
        }
        const bool cheaper = unpriced || avoidable_cost(made->plan()) < avoidable_cost(best_->plan()) - money_tolerance;
        if (cheaper && unmet_by_kind(made->plan()) <= unmet_by_kind(best_->plan()))
            adopt(std::move(made), std::move(options));
    }

    /// The hosts that a minimum needs anyway may hold the work, and spare some that were bought for it.
    void buy_minimum_first() {
        const auto holds_work = [](const Launch& launch) {
            return std::ranges::any_of(launch.holds, [](const Hold& hold) { return hold.work.is_real(); });
        };
        const auto& launches = best_->plan().launch;
        if (snapshot_.minimum.empty() || std::ranges::none_of(launches, holds_work)) return;
        if (!best_->fell_short() && std::ranges::all_of(launches, holds_work)) return;
        Snapshot quiet = snapshot_;
        quiet.demand.clear();
        quiet.gangs.clear();
        PassOptions options = options_;
        options.floor = launches_for(quiet);
        if (options.floor.empty()) return;
        adopt_if(std::move(options), [](const Plan& plan, const Plan& rival) {
            const auto holds_nothing = [](const Launch& launch) { return launch.holds.empty(); };
            if (std::ranges::count_if(plan.launch, holds_nothing) >
                std::ranges::count_if(rival.launch, holds_nothing)) {
                return false;
            }
            if (unmet_by_kind(plan) == unmet_by_kind(rival)) return buys_only_part_of(plan, rival);
            return std::ranges::all_of(plan.unmet, &Unmet::infeasible);
        });
    }

    const Rules& rules_;
    const Snapshot& snapshot_;
    const Plugins& plugins_;
    Problem problem_;
    ScorerChain scorer_chain_;
    std::deque<Assignment> recovered_;
    PassOptions options_;
    std::unique_ptr<Attempt> best_;
    bool unsettled_ = false;
};

}  // namespace

SearchResult search_for_plan(const Rules& rules, const Snapshot& snapshot, const Plugins& plugins,
                             Planner::Explain explain) {
    return Search(rules, snapshot, plugins).run(explain);
}

}  // namespace trimtab::planner
