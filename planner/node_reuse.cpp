#include "planner/node_reuse.hpp"

#include "host/model/assignment.hpp"

namespace trimtab::planner {

NodeReuse::NodeReuse(Problem& problem, const Removals& removals, ScorerChain& scorer_chain, const PluginSpec& policy,
                     const Services& services, bool avoids_dear)
    : problem_(problem),
      scorer_chain_(scorer_chain),
      policy_spec_(policy),
      services_(services),
      with_room_(problem.shapes.size()),
      eligible_(problem.table.size()),
      avoids_dear_(avoids_dear) {
    std::set<std::string_view> slices_in_use;
    for (std::uint32_t node = 0; node < problem.snapshot.nodes.size(); ++node) {
        const Node& host = problem.snapshot.nodes[node];
        if (!host.group.empty() && host.state == Node::State::running && !problem.expired(node)) {
            slices_in_use.insert(host.group);
        }
    }
    for (std::uint32_t row = 0; row < problem.table.size(); ++row) {
        const std::uint32_t node = problem.node_index(row);
        const Node::State state = problem.snapshot.nodes[node].state;
        if (removals.leaves(node) || problem.snapshot.nodes[node].stalled) {
            tiers_.push_back(leaving);
        } else if (state == Node::State::running) {
            const bool may_go = problem.expired(node) && !slices_in_use.contains(problem.snapshot.nodes[node].group);
            tiers_.push_back(may_go ? expired : running);
        } else {
            tiers_.push_back(state == Node::State::starting ? starting : queued);
        }
    }
    for (std::uint32_t gang = 0; gang < problem.snapshot.gangs.size(); ++gang) gang_rows_.push_back(placed_rows(gang));
}

std::set<std::uint32_t> NodeReuse::placed_rows(std::uint32_t gang) const {
    std::set<std::uint32_t> rows;
    for (const std::string& id : problem_.snapshot.gangs[gang].placed_on) rows.insert(problem_.table.find(id));
    return rows;
}

void NodeReuse::honour(const std::map<std::uint32_t, const Assignment*>& assignments, bool minimum,
                       std::vector<std::int64_t>& left) {
    if (assignments.empty()) return;
    std::multimap<std::uint64_t, std::uint32_t> items;
    for (std::uint32_t item = 0; item < problem_.items.size(); ++item) {
        items.emplace(fingerprint(problem_.snapshot, problem_.items[item].work), item);
    }
    std::vector<std::pair<std::uint32_t, const Assignment*>> hosts;
    for (const auto& [node, assignment] : assignments) {
        const std::uint32_t row = problem_.table.find(problem_.snapshot.nodes[node].id);
        if (tiers_[row] != leaving) hosts.emplace_back(row, assignment);
    }
    // What is left of the work belongs on the hosts that can no longer be cancelled.
    std::ranges::stable_sort(hosts, {}, [&](const auto& host) { return tiers_[host.first]; });
    for (const auto& [row, assignment] : hosts) {
        for (AssignedWork assigned : *assignment) {
            const auto [first, last] = items.equal_range(assigned.fingerprint);
            const bool of_minimum = first != last && problem_.items[first->second].work.kind == WorkRef::Kind::minimum;
            if (of_minimum != minimum) continue;
            for (const bool same_row : {true, false}) {
                for (const auto& [hash, item] : std::ranges::subrange(first, last)) {
                    if ((problem_.items[item].work.index == assigned.row) == same_row)
                        honour(row, item, assigned.count, left[item]);
                }
            }
            assignments_lapsed_ = assignments_lapsed_ || assigned.count > 0;
        }
    }
}

void NodeReuse::honour(std::uint32_t row, std::uint32_t item, std::int64_t& count, std::int64_t& left) {
    const std::uint32_t apart = problem_.items[item].apart;
    if (apart != no_index && gang_rows_[apart].contains(row)) return;
    for (const std::uint32_t shape : problem_.items[item].shapes) {
        if (!selects(problem_.shapes[shape].selector, problem_.table.node(row).labels)) continue;
        PendingItem pending{.item = item, .shape = shape, .apart = apart, .left = left};
        const std::int64_t most = std::min({count, left, apart == no_index ? unlimited : 1});
        const std::int64_t taken = problem_.table.columns().room(row, problem_.shapes[shape].needs, most);
        if (taken > 0) take(row, pending, taken);
        count -= taken;
        left = pending.left;
        return;
    }
}

const NodeReuse::Rows& NodeReuse::rows_with_room(std::uint32_t shape, Tier tier) {
    const Shape& wanted = problem_.shapes[shape];
    const Nodes nodes = problem_.table.columns();
    if (with_room_[shape]) {
        Rows& rows = (*with_room_[shape])[tier];
        std::erase_if(rows, [&](std::uint32_t row) { return !nodes.has_room(row, wanted.needs); });
        return rows;
    }
    auto& by_tier = with_room_[shape].emplace();
    for (std::uint32_t row = 0; row < nodes.size(); ++row) {
        if (!nodes.has_room(row, wanted.needs) || tiers_[row] == leaving) continue;
        if (selects(wanted.selector, problem_.table.node(row).labels)) by_tier[tiers_[row]].push_back(row);
    }
    return by_tier[tier];
}

NodeReuse::Rows NodeReuse::open_rows(const PendingItem& pending, Tier tier) {
    if (pending.left == 0) return {};
    const Rows& rows = rows_with_room(pending.shape, tier);
    if (pending.apart == no_index) return rows;
    Rows open;
    std::ranges::set_difference(rows, gang_rows_[pending.apart], std::back_inserter(open));
    return open;
}

void NodeReuse::place_by_policy(PendingItem& pending, Tier tier) {
    const Rows rows = open_rows(pending, tier);
    if (rows.empty()) return;
    if (!policy_) policy_.emplace(policy_spec_, services_);
    for (const std::uint32_t row : rows) eligible_[row] = 1;

    PolicyQuestion question{.needs = problem_.shapes[pending.shape].needs,
                            .eligible = eligible_,
                            .max_per_node = pending.apart == no_index ? unlimited : 1,
                            .flags = TRIMTAB_PLACE_HYPOTHETICAL};
    for (std::size_t open = rows.size(); open > 0 && pending.left > 0; question.flags |= TRIMTAB_PLACE_REPEAT) {
        question.count = pending.left;
        const auto picks = policy_->ask(problem_.table, question);
        if (picks.empty()) break;
        for (const trimtab_pick& pick : picks) {
            take(pick.node, pending, pick.count, pick.gpu);
            if (pending.apart == no_index && problem_.table.columns().has_room(pick.node, question.needs)) continue;
            eligible_[pick.node] = 0;
            --open;
        }
    }
    for (const std::uint32_t row : rows) eligible_[row] = 0;
}

void NodeReuse::place_first_fit(PendingItem& pending, Tier tier) {
    for (const std::uint32_t row : open_rows(pending, tier)) {
        const std::int64_t most = pending.apart == no_index ? pending.left : 1;
        take(row, pending, problem_.table.columns().room(row, problem_.shapes[pending.shape].needs, most));
        if (pending.left == 0) return;
    }
}

/// Busy nodes come first, so that idle ones stay free to go.
void NodeReuse::place_spare_room(PendingItem& pending, Tier tier) {
    Rows rows = open_rows(pending, tier);
    std::ranges::stable_partition(rows, [&](std::uint32_t row) { return problem_.table.node(row).idle == 0; });
    std::set<std::uint32_t> in_use;
    if (tier == expired && !rows.empty()) {
        for (const Placed& placed : placements_) in_use.insert(placed.row);
    }
    for (auto row = rows.begin(); row != rows.end() && pending.left > 0; ++row) {
        const std::int64_t count =
            problem_.table.columns().room(*row, problem_.shapes[pending.shape].needs, pending.left);
        if (tier == expired && !in_use.contains(*row)) {
            const Dearness dearness =
                dearness_of(problem_, scorer_chain_, problem_.node_index(*row), pending.shape, count);
            dearness_ = std::max(dearness_, dearness);
            if (avoids_dear_ && dearness != Dearness::fair) continue;
        }
        take(*row, pending, count);
    }
}

void NodeReuse::keep_until_joined(const std::vector<Launch>& launches) {
    std::map<WorkRef, std::int64_t> awaited;
    for (const Launch& launch : launches) {
        for (const Hold& hold : launch.holds) awaited[hold.work] += hold.count * launch.count;
    }
    std::vector<std::uint8_t> in_use(tiers_.size());
    for (const Placed& placed : placements_) {
        in_use[placed.row] = 1;
        if (!problem_.table.node(placed.row).joined()) awaited[problem_.items[placed.item].work] += placed.count;
    }
    for (std::uint32_t item = 0; item < problem_.items.size(); ++item) {
        const Item& room = problem_.items[item];
        if (room.work.is_real()) continue;
        PendingItem pending{.item = item, .shape = room.shapes.front(), .left = awaited[room.work]};
        for (const std::uint32_t row : open_rows(pending, expired)) {
            if (in_use[row] != 0 || pending.left == 0) continue;
            pending.left -= problem_.table.columns().room(row, problem_.shapes[pending.shape].needs, pending.left);
            standing_in_.push_back(row);
        }
    }
}

void NodeReuse::place(PendingItem& pending) {
    const Item& item = problem_.items[pending.item];
    if (!item.work.is_real()) {
        place_spare_room(pending, running);
        place_spare_room(pending, expired);
    } else if (!item.stuck) {
        place_by_policy(pending, running);
        place_first_fit(pending, expired);
    }
    place_first_fit(pending, starting);
}

void NodeReuse::take(std::uint32_t row, PendingItem& pending, std::int64_t count, std::uint32_t gpu) {
    Placed& placed = placements_.emplace_back(Placed{row, pending.item, pending.shape, count});
    // Only a gang is ever withdrawn, so only its devices have to be remembered.
    const bool of_gang = problem_.items[pending.item].work.kind == WorkRef::Kind::gang;
    problem_.table.take(row, problem_.shapes[pending.shape].needs, count, gpu, of_gang ? &placed.devices : nullptr);
    if (pending.apart != no_index) gang_rows_[pending.apart].insert(row);
    pending.left -= count;
}

void NodeReuse::withdraw(std::uint32_t gang) {
    const auto withdrawn = std::erase_if(placements_, [&](const Placed& placed) {
        const WorkRef work = problem_.items[placed.item].work;
        if (work.kind != WorkRef::Kind::gang || work.index != gang) return false;
        problem_.table.give_back(placed.row, problem_.shapes[placed.shape].needs, placed.count, placed.devices);
        return true;
    });
    gang_rows_[gang] = placed_rows(gang);
    if (withdrawn > 0) std::ranges::fill(with_room_, std::nullopt);
}

void NodeReuse::begin_minimum() {
    for (const Placed& placed : placements_) {
        if (tiers_[placed.row] == expired) tiers_[placed.row] = running;
        if (tiers_[placed.row] == queued) tiers_[placed.row] = starting;
    }
    problem_.table.free_everything();
    std::ranges::fill(with_room_, std::nullopt);
}

std::vector<std::uint8_t> NodeReuse::needed() const {
    std::vector<std::uint8_t> needed(problem_.snapshot.nodes.size());
    for (const Placed& placed : placements_) needed[problem_.node_index(placed.row)] = 1;
    for (const std::uint32_t row : standing_in_) needed[problem_.node_index(row)] = 1;
    return needed;
}

std::vector<Reuse> NodeReuse::reuse() const {
    std::vector<Reuse> by_node(problem_.snapshot.nodes.size());
    for (const Placed& placed : placements_) {
        const std::uint32_t node = problem_.node_index(placed.row);
        by_node[node].node = node;
        problem_.append_holds(by_node[node].holds, placed.item, placed.count);
    }
    std::erase_if(by_node, [](const Reuse& reuse) { return reuse.holds.empty(); });
    return by_node;
}

}  // namespace trimtab::planner
