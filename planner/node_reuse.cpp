#include "planner/node_reuse.hpp"

#include <numeric>

#include "host/model/assignment.hpp"

namespace trimtab::planner {
namespace {

/// The items of one kind of request, which a host's assignment may name.
struct EqualItems {
    std::vector<std::pair<std::uint32_t, std::uint32_t>> by_row;  ///< each with its row in the snapshot first
    std::size_t first_left = 0;
};

boost::unordered_flat_map<std::uint64_t, EqualItems> items_by_fingerprint(const Problem& problem) {
    boost::unordered_flat_map<std::uint64_t, EqualItems> items;
    for (std::uint32_t item = 0; item < problem.items.size(); ++item) {
        const WorkRef work = problem.items[item].work;
        items[fingerprint(problem.snapshot, work)].by_row.emplace_back(work.index, item);
    }
    for (auto& [hash, equal] : items) std::ranges::sort(equal.by_row);
    return items;
}

}  // namespace

NodeReuse::NodeReuse(const Problem& problem, const Removals& removals, ScorerChain& scorer_chain,
                     const PluginSpec& policy, const Services& services, bool avoids_dear)
    : problem_(problem),
      scorer_chain_(scorer_chain),
      policy_spec_(policy),
      services_(services),
      cursors_(problem.nodes.size() > 0 ? problem.shapes.size() : 0),
      last_of_gang_(problem.snapshot.gangs.size(), no_index),
      holds_(problem.nodes.size()),
      avoids_dear_(avoids_dear) {
    std::set<std::string_view> slices_in_use;
    for (const Node& node : problem.snapshot.nodes) {
        if (!node.group.empty() && node.state == Node::State::running && !node.expired())
            slices_in_use.insert(node.group);
    }
    const auto tier_of = [&](const Node& node) {
        if (node.state != Node::State::running) return node.state == Node::State::starting ? starting : queued;
        if (node.idle == 0) return busy;
        return node.expired() && !slices_in_use.contains(node.group) ? expired : idle;
    };
    free_.reserve(problem.nodes.size());
    for (std::uint32_t row = 0; row < problem.nodes.size(); ++row) {
        const Node& node = problem.nodes.node(row);
        const bool out = removals.leaves(problem.nodes.index(row)) || node.stalled;
        free_.add(problem.nodes.free(row), out ? 0 : tag(tier_of(node)));
        tiers_present_ |= free_.tags(row);
    }
    for (std::uint32_t gang = 0; gang < problem.snapshot.gangs.size(); ++gang) {
        for (const std::string& id : problem.snapshot.gangs[gang].placed_on)
            gang_rows_.emplace(gang, problem.nodes.find(id));
    }
}

void NodeReuse::honour(const Assignments& assignments, bool minimum, std::vector<std::int64_t>& left) {
    if (assignments.empty()) return;
    auto items = items_by_fingerprint(problem_);
    std::vector<std::pair<std::uint32_t, const Assignment*>> hosts;
    for (const auto& [node, assignment] : assignments) {
        const std::uint32_t row = problem_.nodes.find(problem_.snapshot.nodes[node].id);
        if (!is_out(row)) hosts.emplace_back(row, assignment);
    }
    // What is left of the work belongs on the hosts that can no longer be cancelled.
    std::ranges::stable_sort(hosts, {}, [&](const auto& host) { return free_.tags(host.first); });
    for (const auto& [row, assignment] : hosts) {
        for (AssignedWork assigned : *assignment) {
            auto& [by_row, first_left] = items[assigned.fingerprint];
            const bool of_minimum =
                !by_row.empty() && problem_.items[by_row.front().second].work.kind == WorkRef::Kind::minimum;
            if (of_minimum != minimum) continue;
            const auto give = [&, row = row](std::uint32_t item) {
                const std::int64_t taken = honour(row, item, std::min(assigned.count, left[item]));
                assigned.count -= taken;
                left[item] -= taken;
            };
            const auto same = std::ranges::lower_bound(by_row, std::pair(assigned.row, 0U));
            if (same != by_row.end() && same->first == assigned.row) give(same->second);
            for (; assigned.count > 0 && first_left < by_row.size(); ++first_left) {
                give(by_row[first_left].second);
                if (left[by_row[first_left].second] > 0) break;
            }
            assignments_lapsed_ = assignments_lapsed_ || assigned.count > 0;
        }
    }
}

std::int64_t NodeReuse::honour(std::uint32_t row, std::uint32_t item, std::int64_t count) {
    for (const std::uint32_t shape : problem_.items[item].shapes) {
        if (problem_.shapes[shape].selects(problem_.nodes.node(row).labels)) return place_on(row, {item, shape, count});
    }
    return 0;
}

std::int64_t NodeReuse::place_on(std::uint32_t row, Held held) {
    PendingItem pending{held.item, held.shape, problem_.items[held.item].apart, false, held.count};
    const std::int64_t count = held.count > 0 ? room_for(row, pending) : 0;
    if (count > 0) take(row, pending, count);
    return count;
}

std::int64_t NodeReuse::room_for(std::uint32_t row, const PendingItem& pending) const {
    if (pending.apart != no_index && gang_rows_.contains({pending.apart, row})) return 0;
    return free_[row].room(problem_.shapes[pending.shape].needs, pending.apart == no_index ? pending.left : 1);
}

/// Calls `visit(row, count)` for the rows of the tier that can take some of the requests, until it returns false.
template <class Visit>
void NodeReuse::each_open_row(const PendingItem& pending, Tier tier, Visit visit) {
    if (pending.left == 0 || (tiers_present_ & tag(tier)) == 0) return;
    constexpr std::size_t few_bundle_rows = 8;
    const Shape& shape = problem_.shapes[pending.shape];
    FirstFit::Cursor* cursor = &cursors_[pending.shape][tier];
    const bool own_cursor = pending.apart != no_index && problem_.items_of_gang(pending.apart).size() > few_bundle_rows;
    if (own_cursor) cursor = &gang_cursors_.try_emplace({pending.apart, pending.shape, tier}, *cursor).first->second;
    const std::uint32_t from = free_.resume(*cursor);
    cursor->position = free_.size();

    const auto consider = [&](std::uint32_t row) {
        std::int64_t count = free_[row].room(shape.needs, pending.apart == no_index ? pending.left : 1);
        if (count == 0 || !shape.selects(problem_.nodes.node(row).labels)) return true;
        if (pending.apart != no_index && gang_rows_.contains({pending.apart, row})) count = 0;
        if (count > 0 || !own_cursor) cursor->position = std::min(cursor->position, row);
        return count == 0 || visit(row, count);
    };
    const UsableNodes::Rows* few = problem_.nodes.few_rows(pending.shape);
    if (few == nullptr) return free_.search(shape.needs, tag(tier), from, consider);
    for (auto row = std::ranges::lower_bound(*few, from); row != few->end(); ++row) {
        if ((free_.tags(*row) & tag(tier)) != 0 && !consider(*row)) return;
    }
}

std::vector<std::uint32_t> NodeReuse::open_rows(std::uint32_t item, std::uint32_t shape, std::size_t most) {
    std::vector<std::uint32_t> rows;
    for (const Tier tier : {running, expired, starting, queued}) {
        if (problem_.items[item].stuck && (tier == running || tier == expired)) continue;
        each_open_row({item, shape, problem_.items[item].apart, false, 1}, tier, [&](std::uint32_t row, std::int64_t) {
            if (rows.size() < most) rows.push_back(row);
            return rows.size() < most;
        });
    }
    return rows;
}

void NodeReuse::place_by_policy(PendingItem& pending) {
    // All the calls together show the policy each node only a few times.
    const std::size_t least_shown = std::max<std::size_t>(8, 2 * std::size_t{free_.size()} / problem_.items.size());
    std::size_t shown = least_shown;
    for (bool repeat = false; pending.left > 0; repeat = true) {
        shortlisted_.clear();
        std::int64_t unplaced = pending.left;
        bool all_seen = true;
        each_open_row(pending, running, [&](std::uint32_t row, std::int64_t count) {
            // Nodes that the policy passes over would otherwise have each search cross all those that it has taken.
            all_seen = unplaced > 0 || row - shortlisted_.front() < 32 * shown;
            if (!all_seen) return false;
            shortlisted_.push_back(row);
            unplaced -= std::min(unplaced, count);
            all_seen = unplaced > 0 || shortlisted_.size() < shown;
            return all_seen;
        });
        if (shortlisted_.empty()) return;
        if (!shortlist_) shortlist_.emplace(problem_, policy_spec_, services_);
        const auto picks = shortlist_->ask(shortlisted_, free_, pending, repeat);
        for (const trimtab_pick& pick : picks) take(shortlisted_[pick.node], pending, pick.count, pick.gpu);
        if (!picks.empty()) continue;
        if (all_seen) return;
        // It refuses these nodes, and may accept others.
        shown = free_.size() + 1;
    }
}

void NodeReuse::place_first_fit(PendingItem& pending, Tier tier) {
    each_open_row(pending, tier, [&](std::uint32_t row, std::int64_t count) {
        take(row, pending, count);
        return pending.left > 0;
    });
}

void NodeReuse::place_spare_room_on_expired(PendingItem& pending) {
    each_open_row(pending, expired, [&](std::uint32_t row, std::int64_t count) {
        if (holds_[row] == 0) {
            const Dearness dearness =
                dearness_of(problem_, scorer_chain_, problem_.nodes.index(row), pending.shape, count);
            dearness_ = std::max(dearness_, dearness);
            if (avoids_dear_ && dearness != Dearness::fair) return true;
        }
        take(row, pending, count);
        return pending.left > 0;
    });
}

void NodeReuse::keep_until_joined(const std::vector<Launch>& launches) {
    if ((tiers_present_ & tag(expired)) == 0) return;
    std::map<WorkRef, std::int64_t> awaited;
    for (const Launch& launch : launches) {
        for (const Hold& hold : launch.holds) awaited[hold.work] += hold.count * launch.count;
    }
    for (const Placed& placed : placements_) {
        if (!problem_.nodes.node(placed.row).joined())
            awaited[problem_.items[placed.held.item].work] += placed.held.count;
    }
    for (std::uint32_t item = 0; item < problem_.items.size(); ++item) {
        const Item& room = problem_.items[item];
        if (room.work.is_real()) continue;
        PendingItem pending{.item = item, .shape = room.shapes.front(), .left = awaited[room.work]};
        each_open_row(pending, expired, [&](std::uint32_t row, std::int64_t count) {
            if (holds_[row] != 0) return true;
            pending.left -= count;
            standing_in_.push_back(row);
            return pending.left > 0;
        });
    }
}

void NodeReuse::place(PendingItem& pending) {
    const Item& item = problem_.items[pending.item];
    if (!item.work.is_real()) {
        // Busy nodes come first, so that idle ones stay free to go.
        place_first_fit(pending, busy);
        place_first_fit(pending, idle);
        place_spare_room_on_expired(pending);
    } else if (!item.stuck) {
        place_by_policy(pending);
        place_first_fit(pending, expired);
    }
    place_first_fit(pending, starting);
}

void NodeReuse::take(std::uint32_t row, PendingItem& pending, std::int64_t count, std::uint32_t gpu) {
    Placed placed{row, {pending.item, pending.shape, count}, no_index, static_cast<std::uint32_t>(devices_.size())};
    // Only a gang is ever withdrawn, so only its devices have to be remembered.
    const WorkRef work = problem_.items[pending.item].work;
    const bool of_gang = work.kind == WorkRef::Kind::gang;
    if (of_gang)
        placed.earlier = std::exchange(last_of_gang_[work.index], static_cast<std::uint32_t>(placements_.size()));
    free_.take(row, problem_.shapes[pending.shape].needs, count, gpu, of_gang ? &devices_ : nullptr);
    placements_.push_back(placed);
    ++holds_[row];
    if (pending.apart != no_index) gang_rows_.emplace(pending.apart, row);
    pending.left -= count;
}

void NodeReuse::withdraw(std::uint32_t gang) {
    for (std::uint32_t index = std::exchange(last_of_gang_[gang], no_index); index != no_index;) {
        Placed& placed = placements_[index];
        const std::size_t end = index + 1 < placements_.size() ? placements_[index + 1].first_device : devices_.size();
        Bin room = free_[placed.row];
        room.give_back(problem_.shapes[placed.held.shape].needs, std::exchange(placed.held.count, 0),
                       std::span(devices_).first(end).subspan(placed.first_device));
        free_.replace(placed.row, std::move(room), free_.tags(placed.row));
        --holds_[placed.row];
        if (problem_.items[placed.held.item].apart != no_index) gang_rows_.erase({gang, placed.row});
        index = placed.earlier;
    }
}

void NodeReuse::begin_minimum() {
    for (std::uint32_t row = 0; row < free_.size(); ++row) {
        FirstFit::Tags tags = free_.tags(row);
        if (holds_[row] != 0 && is_spare(row)) tags = tag(tags == tag(expired) ? idle : starting);
        free_.replace(row, Bin(problem_.nodes.total(row)), tags);
        tiers_present_ |= tags;
    }
}

std::vector<std::uint8_t> NodeReuse::needed() const {
    std::vector<std::uint8_t> needed(problem_.snapshot.nodes.size());
    for (std::uint32_t row = 0; row < free_.size(); ++row) needed[problem_.nodes.index(row)] = holds_[row] != 0 ? 1 : 0;
    for (const std::uint32_t row : standing_in_) needed[problem_.nodes.index(row)] = 1;
    return needed;
}

std::vector<Reuse> NodeReuse::reuse() const {
    // A counting sort by node.
    std::vector<std::uint32_t> starts(problem_.snapshot.nodes.size() + 1);
    for (std::uint32_t row = 0; row < free_.size(); ++row) starts[problem_.nodes.index(row) + 1] = holds_[row];
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    std::vector<Held> sorted(starts.back());
    std::vector<std::uint32_t> ends = starts;
    for (const Placed& placed : placements_) {
        if (placed.held.count > 0) sorted[ends[problem_.nodes.index(placed.row)]++] = placed.held;
    }
    std::vector<Reuse> reuse;
    reuse.reserve(holds_.size() - std::ranges::count(holds_, 0));
    for (std::uint32_t node = 0; node + 1 < starts.size(); ++node) {
        if (starts[node] < ends[node])
            reuse.push_back({node, problem_.holds_of(std::span(sorted).first(ends[node]).subspan(starts[node]))});
    }
    return reuse;
}

}  // namespace trimtab::planner
