#include "planner/planner.hpp"

#include "host/model/assignment.hpp"
#include "host/model/money.hpp"
#include "planner/attempt.hpp"
#include "planner/giving_way.hpp"

namespace trimtab::planner {
namespace {

/// What a plan leaves unmet, by kind of work. Less is better.
std::array<Sum, 4> unmet_by_kind(const Plan& plan) {
    std::array<Sum, 4> counts{};
    for (const Unmet& unmet : plan.unmet) counts[static_cast<std::size_t>(unmet.work.kind)] += unmet.count;
    return counts;
}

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

Rules with_highest_prices(Rules rules, std::span<const StatedPrice> prices) {
    for (std::size_t type = 0; type < prices.size(); ++type) {
        rules.node_types[type].price = std::max(rules.node_types[type].price, prices[type]);
    }
    return rules;
}

/// When no scorer will have any of these flags on the candidate any more, if each that has one says.
std::optional<Seconds> end_of(const Verdicts& verdicts, std::uint32_t candidate, std::uint64_t flags) {
    std::optional<Seconds> last;
    for (std::size_t scorer = 0; scorer < verdicts.scorer_count(); ++scorer) {
        const std::uint64_t raised = verdicts.of(scorer, candidate).flags & flags;
        if (raised == 0) continue;
        Seconds end = verdicts.until(scorer, candidate);
        if (end == 0) return std::nullopt;
        if ((raised & TRIMTAB_VERDICT_DOUBTFUL) != 0) end = std::max(end, verdicts.doubt_until(scorer, candidate));
        last = std::max(last.value_or(end), end);
    }
    return last;
}

/// Makes one attempt, and more only where that one shows a reason to.
class Search {
public:
    Search(const Rules& rules, const Snapshot& snapshot, Plugins plugins, std::uint64_t& markets_shown)
        : rules_(rules), snapshot_(snapshot), plugins_(plugins), markets_shown_(markets_shown) {}

    std::unique_ptr<Attempt> run() {
        for (std::uint32_t index = 0; index < snapshot_.nodes.size(); ++index) {
            const Node& node = snapshot_.nodes[index];
            if (!node.joined() && !node.assignment.empty()) options_.assignments[index] = &node.assignment;
        }
        best_ = attempt(snapshot_, options_);
        if (!best_->plan().launch.empty() || best_->fell_short()) recover_assignments();
        if (best_->assignments_lapsed()) spare_queued_hosts();
        if (best_->fell_short()) reuse_released_places();
        if (best_->fell_short() && !stands(best_->plan()) && serve_unmet_first() && best_->fell_short())
            reuse_released_places();
        if (best_->fell_short()) serve_gangs_before_shares();
        if (best_->fell_short()) have_idle_nodes_give_way();
        if (best_->fell_short() && !best_->plan().launch.empty()) serve_starved_first();
        if (best_->dearness() != Dearness::fair) avoid_dear_nodes();
        buy_minimum_first();
        return std::move(best_);
    }

private:
    std::unique_ptr<Attempt> attempt(const Snapshot& snapshot, PassOptions& options) {
        plugins_.market_generation = ++markets_shown_;
        auto made = std::make_unique<Attempt>(rules_, snapshot, options, plugins_);
        if (!made->broke_a_gang()) return made;
        options.gangs_in_turn = true;
        return attempt(snapshot, options);
    }

    template <class Better>
    bool adopt_if(PassOptions options, Better better) {
        auto made = attempt(snapshot_, options);
        return better(made->plan(), best_->plan()) && adopt(std::move(made), std::move(options));
    }

    /// Refuses a plan in which nodes give way for nothing, as the host would.
    bool adopt(std::unique_ptr<Attempt> made, PassOptions options) {
        const auto gives_way = [](const Termination& row) { return row.reason == Termination::Reason::gives_way; };
        if (std::ranges::any_of(options.released, gives_way) && !limit_holds_work_back(made->plan(), rules_, snapshot_))
            return false;
        best_ = std::move(made);
        options_ = std::move(options);
        return true;
    }

    /// While the hosts of an earlier plan are on their way, a plan that changes nothing is not second-guessed.
    bool stands(const Plan& plan) const {
        return !options_.assignments.empty() && plan.launch.empty() && plan.terminate.empty();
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
        PassOptions fresh;
        const Plan plan = attempt(without, fresh)->take_plan();

        std::vector<std::int64_t> matched(plan.launch.size());
        PassOptions options = options_;
        for (std::uint32_t index = 0; index < snapshot_.nodes.size(); ++index) {
            const Node& node = snapshot_.nodes[index];
            for (std::size_t row = 0; forgotten(node) && row < plan.launch.size(); ++row) {
                const Launch& launch = plan.launch[row];
                const NodeType& type = rules_.node_types[launch.type];
                const bool leads =
                    !type.leader_resources.empty() && node.total.contains(type.leader_resources.begin()->first);
                const bool same_role = type.leader_resources.empty() || leads == launch.leader;
                if (type.name != node.type || !same_role || matched[row] == launch.count) continue;
                ++matched[row];
                options.assignments[index] = &recovered_.emplace_back(assignment_of(without, launch.holds));
                break;
            }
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

    /// Work that had other choices may have taken the only nodes that the unmet work can use.
    bool serve_unmet_first() {
        PassOptions options = options_;
        for (const Unmet& unmet : best_->plan().unmet) {
            if (!unmet.infeasible && unmet.work.is_real()) options.urgent.insert(unmet.work);
        }
        const auto holds_other_work = [&](const auto& row) {
            return std::ranges::any_of(row.holds, [&](const Hold& hold) {
                return hold.work.is_real() && !options.urgent.contains({hold.work.kind, hold.work.index});
            });
        };
        const bool in_the_way = std::ranges::any_of(best_->plan().launch, holds_other_work) ||
                                std::ranges::any_of(best_->plan().reuse, holds_other_work);
        if (options.urgent.empty() || !in_the_way) return false;
        return adopt_if(std::move(options), [&](const Plan& plan, const Plan& rival) {
            return unmet_by_kind(plan) < unmet_by_kind(rival) || stands(plan);
        });
    }

    /// Sees what could be launched with every idle node gone, and then keeps all those that are not in its way.
    void have_idle_nodes_give_way() {
        const Problem& problem = best_->problem();
        const std::vector<Removals::Unit> units = units_that_may_give_way(problem, best_->plan());
        if (units.empty()) return;
        PassOptions options = options_;
        // A queued host may be the very one that an earlier plan made way for.
        options.released = best_->plan().terminate;
        std::erase_if(options.released, [&](const Termination& row) {
            return row.reason == Termination::Reason::max_workers &&
                   snapshot_.nodes[row.node].state == Node::State::queued;
        });
        PassOptions all_gone = options;
        all_gone.look_ahead = true;
        for (const Removals::Unit& unit : units) {
            for (const std::uint32_t node : unit) all_gone.released.push_back({node, Termination::Reason::gives_way});
        }
        const Plan ahead = attempt(snapshot_, all_gone)->take_plan();
        if (unmet_by_kind(ahead) >= unmet_by_kind(best_->plan())) return;
        const std::vector<Termination> leaving = fewest_to_give_way(problem, units, best_->plan(), ahead);
        if (leaving.empty()) return;
        options.released.insert(options.released.end(), leaving.begin(), leaving.end());
        // Under `[limits]` the launches follow only once the nodes have gone, and until then headroom may be short.
        adopt_if(std::move(options),
                 [](const Plan& plan, const Plan& rival) { return unmet_work(plan) <= unmet_work(rival); });
    }

    /// A queue gets through on the nodes that it has. Work that has none waits until the queue has ended.
    void serve_starved_first() {
        constexpr int most_tries = 3;
        std::set<std::uint32_t> starved = best_->starved();
        std::size_t fewest = starved.size();
        PassOptions options = options_;
        for (int tries = 0; tries < most_tries && !std::ranges::includes(options.starved, starved); ++tries) {
            options.starved.merge(starved);
            auto made = attempt(snapshot_, options);
            starved = made->starved();
            const Sum gangs = unmet_work(made->plan()).first;
            const bool starves_gangs = gangs > unmet_work(best_->plan()).first && gangs == std::ssize(snapshot_.gangs);
            if (starved.size() < fewest && !starves_gangs && adopt(std::move(made), options)) fewest = starved.size();
        }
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
        auto made = attempt(snapshot_, options);
        if (unmet_by_kind(made->plan()) > unmet_by_kind(best_->plan()) && !made->plan().terminate.empty()) {
            options.released = made->plan().terminate;
            made = attempt(snapshot_, options);
        }
        const bool cheaper = unpriced || avoidable_cost(made->plan()) < avoidable_cost(best_->plan()) - money_tolerance;
        if (cheaper && unmet_by_kind(made->plan()) <= unmet_by_kind(best_->plan()))
            adopt(std::move(made), std::move(options));
    }

    /// Under a limit on the whole cluster, a gang may be whole only on the cheapest or largest types.
    void serve_gangs_before_shares() {
        const auto gives_shares = [](const ScorerSlot& slot) { return slot.table.share != nullptr; };
        const auto gangs = [](const Plan& plan) { return unmet_work(plan).first; };
        if (std::ranges::none_of(plugins_.scorers, gives_shares) || gangs(best_->plan()) == 0) return;
        PassOptions options = options_;
        options.keep_shares = false;
        adopt_if(std::move(options), [&](const Plan& plan, const Plan& rival) { return gangs(plan) < gangs(rival); });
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
        PassOptions fresh;
        PassOptions options = options_;
        options.floor = attempt(quiet, fresh)->take_plan().launch;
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
    Plugins plugins_;
    std::uint64_t& markets_shown_;
    std::deque<Assignment> recovered_;
    PassOptions options_;
    std::unique_ptr<Attempt> best_;
};

}  // namespace

PackingPlanner::PackingPlanner(PluginSpec policy, const std::vector<PluginSpec>& scorers, const ServicesFor& services)
    : policy_(std::move(policy)), services_(services ? services("planner") : Services{}) {
    // Each pass has a new instance of the policy, and equal passes must place alike.
    services_.seed = 0;
    for (const PluginSpec& scorer : scorers) {
        scorers_.emplace_back(scorer, services ? services(scorer.instance_name) : Services{});
    }
}

void PackingPlanner::keep_verdicts(const PackingPlanner* earlier) {
    for (ScorerSlot& slot : scorers_) slot.last = std::make_shared<LastVerdicts>();
    if (earlier == nullptr) return;
    markets_shown_ = earlier->markets_shown_;
    for (ScorerSlot& slot : scorers_) {
        for (const ScorerSlot& old : earlier->scorers_) {
            if (old.name == slot.name && old.settings == slot.settings) slot.last = old.last;
        }
    }
}

std::vector<StatedPrice> PackingPlanner::stated_prices(const Rules& rules, const Snapshot& snapshot) {
    const auto may_state = [](const ScorerSlot& slot) { return slot.table.price != nullptr || !slot.instance; };
    if (std::ranges::none_of(scorers_, may_state)) return {};
    const Problem problem(rules, snapshot);
    return ScorerChain(problem, scorers_, ++markets_shown_).ask_prices();
}

Plan PackingPlanner::plan(const Rules& rules, const Snapshot& snapshot, Explain explain) {
    const std::vector<StatedPrice> prices = stated_prices(rules, snapshot);
    const Rules repriced = prices.empty() ? Rules{} : with_highest_prices(rules, prices);
    const Plugins plugins{policy_, services_, scorers_, prices};
    const auto best = Search(prices.empty() ? rules : repriced, snapshot, plugins, markets_shown_).run();
    const bool wanted = explain == Explain::yes || (explain == Explain::if_launching && !best->plan().launch.empty());
    Explanation explanation = wanted ? best->explain() : Explanation{};
    Plan plan = best->take_plan();
    plan.explanation = std::move(explanation);
    return plan;
}

std::vector<Objection> PackingPlanner::objections(const Rules& rules, std::vector<Failure> failures, Seconds now) {
    const Snapshot snapshot{.failures = std::move(failures), .now = now};
    const Problem problem(rules, snapshot);
    ScorerChain scorer_chain(problem, scorers_, ++markets_shown_, {}, ScorerChain::Market::hypothetical);
    Candidates hosts;
    for (std::uint32_t type = 0; type < rules.node_types.size(); ++type) hosts.add(type);
    const Verdicts verdicts = scorer_chain.score(hosts, ScorerChain::Reasons::yes);

    std::vector<Objection> objections;
    objections.reserve(hosts.size());
    for (std::uint32_t type = 0; type < hosts.size(); ++type) {
        Objection& objection = objections.emplace_back(Objection{verdicts.vetoed(type), verdicts.doubtful(type)});
        objection.veto_until = end_of(verdicts, type, TRIMTAB_VERDICT_VETO);
        objection.until = end_of(verdicts, type, TRIMTAB_VERDICT_VETO | TRIMTAB_VERDICT_DOUBTFUL);
        const std::uint64_t gravest = objection.veto ? TRIMTAB_VERDICT_VETO : TRIMTAB_VERDICT_DOUBTFUL;
        for (std::size_t scorer = 0; scorer < verdicts.scorer_count() && objection.reason.empty(); ++scorer) {
            if ((verdicts.of(scorer, type).flags & gravest) == 0) continue;
            const std::string& reason = verdicts.reason(scorer, type);
            objection.reason = reason.empty() ? scorer_chain.name(scorer) + " gives no reason" : reason;
        }
    }
    return objections;
}

}  // namespace trimtab::planner
