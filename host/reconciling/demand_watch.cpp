#include "host/reconciling/demand_watch.hpp"

#include <cmath>
#include <utility>

#include "host/base/back_off.hpp"
#include "host/model/assignment.hpp"
#include "host/reconciling/node_type_registry.hpp"

namespace trimtab::host {
namespace {

/// Finished work lingers for up to a report period, and reports are not quite punctual.
constexpr double periods_to_confirm = 1.25;
/// A row that drops out of the reports for less than this is still the same row.
constexpr Seconds memory = 5;
/// Between two tries at a gang, once a try has paid for hosts in vain.
constexpr Seconds first_gang_pause = 60;
constexpr Seconds longest_gang_pause = 3600;

bool could_hold(const Node& node, const Request& request) {
    const auto fits = [&](const auto& need) {
        return need.second <= (is_implicit(need.first) ? one : amount_of(node.total, need.first));
    };
    const auto matches = [&](const Selector& selector) { return selects(selector, node.labels); };
    return node.state == Node::State::running && std::ranges::all_of(request.resources, fits) &&
           (request.selectors.empty() || std::ranges::any_of(request.selectors, matches));
}

/// Such demand cannot be work that has just finished, so it needs no confirming.
bool has_nowhere_to_run(const Demand& row, const Snapshot& snapshot) {
    return std::ranges::none_of(snapshot.nodes, [&](const Node& node) { return could_hold(node, row.request); });
}

std::int64_t bundle_count(const Gang& gang) {
    std::int64_t count = 0;
    for (const Demand& bundle : gang.bundles) count = std::min(count + bundle.count, max_count);
    return count;
}

std::set<std::string> resources_of(const Snapshot& snapshot, WorkRef work) {
    std::set<std::string> names;
    const auto add = [&](const Demand& row) {
        for (const auto& [name, amount] : row.request.resources) names.insert(name);
    };
    if (work.kind == WorkRef::Kind::gang) {
        std::ranges::for_each(snapshot.gangs[work.index].bundles, add);
    } else {
        add(snapshot.demand[work.index]);
    }
    return names;
}

/// The rows and gangs that could start now if the plan is right, with the nodes that they would start on.
std::map<WorkRef, std::vector<const Node*>> left_to_running_nodes(const Snapshot& snapshot, const Plan& plan) {
    std::map<WorkRef, std::vector<const Node*>> left;
    std::set<WorkRef> incomplete;
    const auto note = [&](const std::vector<Hold>& holds, const Node* node) {
        for (const Hold& hold : holds) {
            const WorkRef work{hold.work.kind, hold.work.index};
            if (!work.is_real()) continue;
            if (work.kind == WorkRef::Kind::demand && snapshot.demand[work.index].displaced_from != 0) continue;
            if (node != nullptr && node->state == Node::State::running) {
                left[work].push_back(node);
            } else if (work.kind == WorkRef::Kind::gang) {
                incomplete.insert(work);
            }
        }
    };
    for (const Reuse& reuse : plan.reuse) note(reuse.holds, &snapshot.nodes[reuse.node]);
    for (const Launch& launch : plan.launch) note(launch.holds, nullptr);
    // No part of a gang starts until its last node has joined.
    for (const WorkRef& gang : incomplete) left.erase(gang);
    return left;
}

}  // namespace

std::int64_t DemandWatch::Least::add(std::int64_t count, Seconds window, Seconds now) {
    if (count > current_) past_.push_back({current_, now});
    current_ = count;
    while (!past_.empty() && past_.back().count >= count) past_.pop_back();
    while (!past_.empty() && now - past_.front().until >= window) past_.pop_front();
    return past_.empty() ? count : past_.front().count;
}

void DemandWatch::Least::lower_past(std::int64_t by) {
    for (Run& run : past_) run.count = std::max<std::int64_t>(0, run.count - by);
    current_ = std::max<std::int64_t>(0, current_ - by);
}

void DemandWatch::reset() {
    served_.clear();
    for (auto& [name, track] : tracks_)
        track = {.overdue = std::move(track.overdue),
                 .first_seen = track.first_seen,
                 .tries = track.tries,
                 .last_fall = track.last_fall};
}

void DemandWatch::resume_gangs() {
    for (auto& [name, track] : tracks_) track.tries.next = 0;
}

void DemandWatch::served(const Assignment& assignment) {
    for (const AssignedWork& assigned : assignment) {
        served_[assigned.fingerprint] = std::min(served_[assigned.fingerprint] + assigned.count, max_count);
    }
}

DemandWatch::NodesById DemandWatch::expected_nodes(const Snapshot& snapshot) const {
    NodesById nodes;
    for (const auto& [fingerprint, track] : tracks_) {
        if (!track.expectation) continue;
        for (const auto& [id, free] : track.expectation->free) nodes[id] = nullptr;
    }
    if (nodes.empty()) return nodes;
    NodesById running;
    for (const Node& node : snapshot.nodes) {
        if (node.state == Node::State::running && nodes.contains(node.id)) running[node.id] = &node;
    }
    return running;
}

/// Work that starts moves every resource that it asks for. Other work that comes and goes moves only some.
bool DemandWatch::still_holds(Expectation& expectation, const NodesById& nodes) {
    for (const auto& [id, free] : expectation.free) {
        const auto node = nodes.find(id);
        if (node == nodes.end()) return false;
        const Resources& before = free;
        const auto moved = std::erase_if(expectation.unmoved, [&](const std::string& name) {
            return amount_of(node->second->available, name) != amount_of(before, name);
        });
        if (moved > 0 && expectation.unmoved.empty()) return false;
    }
    return true;
}

Seconds DemandWatch::follow(Track& track, std::int64_t count, bool served, const NodesById& nodes, const Rules& rules,
                            Seconds now) {
    std::optional<Expectation>& expectation = track.expectation;
    if (expectation && expectation->stuck && served) ++track.purchases;
    if (count < track.count) track.purchases = 0;
    if (count < track.count || !track.first_seen) track.last_fall = now;
    if (expectation && (count != track.count || served || !still_holds(*expectation, nodes))) expectation.reset();
    track.count = count;
    track.last_seen = now;
    if (!track.first_seen) track.first_seen = now;
    if (!expectation) return 0;
    // Each purchase that did not help doubles the wait for the next.
    const Seconds stuck = (now - expectation->since) / back_off(track.purchases + 1, 1, HUGE_VAL);
    expectation->stuck = stuck >= rules.stuck_after;
    return stuck;
}

std::optional<DemandWatch::Unconfirmed> DemandWatch::confirm(const Rules& rules, Snapshot& snapshot,
                                                             Seconds report_period, Seconds now) {
    const Seconds window = periods_to_confirm * report_period;
    const NodesById nodes = expected_nodes(snapshot);
    const auto served = std::exchange(served_, {});
    std::set<std::uint64_t> seen;
    std::vector<std::int64_t> confirmed_rows;
    std::vector<bool> confirmed_gangs;
    bool all_confirmed = true;

    for (std::uint32_t index = 0; index < snapshot.demand.size(); ++index) {
        WaitingDemand& row = snapshot.demand[index];
        const std::uint64_t name = *seen.insert(fingerprint(snapshot, {WorkRef::Kind::demand, index})).first;
        Track& track = tracks_[name];
        const auto joined = served.find(name);
        // A new node may show its usage while the demand that it took is still being reported.
        if (joined != served.end()) track.least.lower_past(joined->second);
        const std::int64_t least = track.least.add(row.count, window, now);
        row.stuck = follow(track, row.count, joined != served.end(), nodes, rules, now);
        row.age = now - *track.first_seen;
        row.urgent = track.overdue.add(row.count, rules.max_hold, now);
        confirmed_rows.push_back(least < row.count && has_nowhere_to_run(row, snapshot) ? row.count : least);
        all_confirmed &= confirmed_rows.back() == row.count;
    }
    for (std::uint32_t index = 0; index < snapshot.gangs.size(); ++index) {
        WaitingGang& gang = snapshot.gangs[index];
        bool joined = false;
        for (std::uint32_t bundle = 0; bundle < gang.bundles.size() && !served.empty(); ++bundle) {
            joined |= served.contains(fingerprint(snapshot, {WorkRef::Kind::gang, index, bundle}));
        }
        Track& track = tracks_[*seen.insert(fingerprint(snapshot, {WorkRef::Kind::gang, index})).first];
        gang.stuck = follow(track, bundle_count(gang), joined, nodes, rules, now);
        gang.age = now - *track.first_seen;
        gang.abandoned = track.tries.abandoned;
        gang.paused = std::max(0.0, track.tries.next - now);
        gang.urgent = gang.age >= rules.max_hold;
        confirmed_gangs.push_back(
            track.least.add(1, window, now) == 1 ||
            std::ranges::any_of(gang.bundles, [&](const Demand& row) { return has_nowhere_to_run(row, snapshot); }));
        all_confirmed &= confirmed_gangs.back();
    }

    Seconds confirmed_at = HUGE_VAL;
    for (auto& [name, track] : tracks_) {
        if (!seen.contains(name)) {
            track.least.add(0, window, now);
            track.overdue.add(0, rules.max_hold, now);
        }
        confirmed_at = std::min(confirmed_at, track.least.next_rise(window));
    }
    std::erase_if(tracks_, [&](const auto& named) { return now - named.second.last_seen > memory; });
    if (all_confirmed) return std::nullopt;

    Unconfirmed all{std::exchange(snapshot.demand, {}), std::exchange(snapshot.gangs, {}), confirmed_at};
    for (std::size_t index = 0; index < all.demand.size(); ++index) {
        if (confirmed_rows[index] == 0) continue;
        WaitingDemand& row = snapshot.demand.emplace_back(all.demand[index]);
        row.count = confirmed_rows[index];
        row.tasks = std::min(row.tasks, row.count);
    }
    for (std::size_t index = 0; index < all.gangs.size(); ++index) {
        if (confirmed_gangs[index]) snapshot.gangs.push_back(all.gangs[index]);
    }
    return all;
}

std::optional<WorkRef> DemandWatch::unserved_since(Seconds time, const Snapshot& snapshot) const {
    if (std::ranges::none_of(tracks_, [&](const auto& named) { return named.second.last_fall <= time; })) return {};
    const auto unserved = [&](WorkRef work) {
        const auto track = tracks_.find(fingerprint(snapshot, work));
        return track != tracks_.end() && track->second.last_fall <= time;
    };
    for (WorkRef work{WorkRef::Kind::gang}; work.index < snapshot.gangs.size(); ++work.index) {
        if (unserved(work)) return work;
    }
    for (WorkRef work{WorkRef::Kind::demand}; work.index < snapshot.demand.size(); ++work.index) {
        if (snapshot.demand[work.index].displaced_from == 0 && unserved(work)) return work;
    }
    return {};
}

void DemandWatch::follow_tries(const Snapshot& snapshot, const Plan& plan, Seconds now) {
    const auto tries_of = [&](WorkRef gang) -> Tries& {
        return tracks_[fingerprint(snapshot, {gang.kind, gang.index})].tries;
    };
    for (const Launch& launch : plan.launch) {
        for (const Hold& hold : launch.holds) {
            if (hold.work.kind == WorkRef::Kind::gang) tries_of(hold.work).open = true;
        }
    }
    for (const Unmet& unmet : plan.unmet) {
        if (!unmet.abandoned) continue;
        Tries& tries = tries_of(unmet.work);
        if (std::exchange(tries.open, false))
            tries.next = now + back_off(++tries.abandoned, first_gang_pause, longest_gang_pause);
    }
}

void DemandWatch::planned(const Snapshot& snapshot, const Plan& plan, Seconds now) {
    follow_tries(snapshot, plan, now);
    std::set<std::uint64_t> expected;
    for (const auto& [work, nodes] : left_to_running_nodes(snapshot, plan)) {
        const auto track = tracks_.find(*expected.insert(fingerprint(snapshot, work)).first);
        if (track == tracks_.end() || track->second.expectation) continue;
        Expectation& expectation = track->second.expectation.emplace(Expectation{.since = now});
        for (const Node* node : nodes) expectation.free[node->id] = node->available;
        expectation.unmoved = resources_of(snapshot, work);
    }
    // Plans keep stuck work off the running nodes, so their doing so does not mean that it has come unstuck.
    for (auto& [name, track] : tracks_) {
        if (track.expectation && !track.expectation->stuck && !expected.contains(name)) track.expectation.reset();
    }
}

}  // namespace trimtab::host
