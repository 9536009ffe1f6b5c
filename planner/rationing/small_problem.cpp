#include "planner/rationing/small_problem.hpp"

namespace trimtab::planner {
namespace {

constexpr std::size_t most_kinds = 16;
constexpr std::size_t most_host_groups = 40;
constexpr std::size_t most_rows = 512;
/// Larger numbers could not be told from their neighbours in the linear programs. Further requests are served
/// afterwards.
constexpr std::int64_t most_of_a_kind = 1'000'000;

class SmallProblemReader {
public:
    SmallProblemReader(const Problem& problem, const TypeRanking& ranking, NodeReuse& reuse, const Purchases& purchases)
        : problem_(problem), ranking_(ranking), reuse_(reuse), purchases_(purchases) {}

    std::optional<SmallProblem> read(std::span<const std::int64_t> left) {
        if (!read_work(left)) return std::nullopt;
        for (std::uint32_t kind = 0; kind < small_.kinds.size(); ++kind) {
            if (!add_nodes(kind, add_new_hosts(kind))) return std::nullopt;
        }
        group_nodes();
        keep_out_backfill();
        if (small_.hosts.empty() || small_.hosts.size() > most_host_groups) return std::nullopt;
        set_costs();
        note_starved();
        return std::move(small_);
    }

private:
    using Shapes = std::vector<std::uint32_t>;

    const Item& sample(std::uint32_t kind) const { return problem_.items[small_.kinds[kind].items.front()]; }

    std::uint32_t kind_of(std::uint32_t index) {
        const Item& item = problem_.items[index];
        std::uint32_t kind = 0;
        for (; kind < small_.kinds.size(); ++kind) {
            const Item& other = sample(kind);
            if (std::ranges::equal(item.shapes, other.shapes) &&
                std::tie(item.apart, item.stuck, item.paused) == std::tie(other.apart, other.stuck, other.paused))
                break;
        }
        if (kind == small_.kinds.size())
            small_.kinds.push_back({.needs = problem_.shapes[item.shapes.front()].needs, .apart = item.apart});
        small_.kinds[kind].items.push_back(index);
        return kind;
    }

    bool read_work(std::span<const std::int64_t> left) {
        std::map<std::uint32_t, Packing> bundles;
        for (std::uint32_t index = 0; index < left.size(); ++index) {
            const Item& item = problem_.items[index];
            const bool may_fit = item.work.kind == WorkRef::Kind::gang || item.shapes.size() > 1 ||
                                 problem_.shapes[item.shapes.front()].type_count > 0 ||
                                 problem_.some_node_could_hold(item.shapes.front());
            if (!item.work.is_real() || left[index] == 0 || !may_fit) continue;
            const std::uint32_t kind = kind_of(index);
            if (kind == most_kinds) return false;
            SmallProblem::Kind& own = small_.kinds[kind];
            const bool of_gang = item.work.kind == WorkRef::Kind::gang;
            own.count +=
                own.left.emplace_back(of_gang ? left[index] : std::min(left[index], most_of_a_kind - own.requests));
            if (own.count > 2 * most_of_a_kind) return false;
            if (of_gang) bundles[item.work.index].push_back({kind, left[index]});
            if (!of_gang) own.requests += own.left.back();
        }
        for (auto& [gang, own] : bundles) {
            std::ranges::sort(own);
            auto equal = std::ranges::find(small_.gangs, own, &SmallProblem::Gangs::bundles);
            if (equal == small_.gangs.end()) equal = small_.gangs.insert(equal, {{}, own});
            equal->indices.push_back(gang);
            if (small_.gangs.size() > 2 * most_kinds) return false;
        }
        return true;
    }

    void admit(std::uint32_t kind, std::uint32_t shape, std::uint32_t type, bool first, std::int64_t count) {
        const Bin& room = purchases_.empty_room(type, first);
        if (room.room(small_.kinds[kind].needs, 1) == 0) return;
        auto hosts = std::ranges::find_if(small_.hosts, [&](const SmallProblem::Hosts& known) {
            return known.type == type && known.first == first && known.count == count;
        });
        if (hosts == small_.hosts.end())
            hosts = small_.hosts.insert(hosts, {room, Shapes(small_.kinds.size(), no_index), {}, type, first, count});
        if (hosts->shapes[kind] == no_index) hosts->shapes[kind] = shape;
    }

    /// Selectors and the scorers' ranks are not traded for room, so only the best of each that can be had counts.
    /// Gives the item's shapes up to that one.
    std::span<const std::uint32_t> add_new_hosts(std::uint32_t kind) {
        const Item& item = sample(kind);
        if (item.paused) return item.shapes;
        std::vector<std::int64_t> bought = purchases_.hosts_by_type();
        for (std::size_t choice = 0; choice < item.shapes.size(); ++choice) {
            const PendingItem pending{.shape = item.shapes[choice], .has_fallback = item.shapes.size() > 1};
            std::map<std::pair<bool, std::uint32_t>, std::vector<std::uint32_t>> by_rank;
            for (std::uint32_t type = 0; type < bought.size(); ++type) {
                if (ranking_.justifies(pending, type) && purchases_.budget().units(type) > 0)
                    by_rank[{ranking_.is_last_resort(pending, type), ranking_.tier(type)}].push_back(type);
                if (bought[type] == 0 || problem_.shapes[pending.shape].fits[type] == 0) continue;
                const std::int64_t units = bought[type] / problem_.offers[type].type->hosts;
                admit(kind, pending.shape, type, true, units);
                if (bought[type] > units) admit(kind, pending.shape, type, false, bought[type] - units);
            }
            if (by_rank.empty()) continue;
            for (const std::uint32_t type : by_rank.begin()->second) {
                if (small_.hosts.size() > most_host_groups) break;
                small_.types[type];
                admit(kind, pending.shape, type, true, 0);
                if (problem_.offers[type].type->hosts > 1) admit(kind, pending.shape, type, false, 0);
            }
            return item.shapes.first(choice + 1);
        }
        return item.shapes;
    }

    bool add_nodes(std::uint32_t kind, std::span<const std::uint32_t> shapes) {
        for (const std::uint32_t shape : shapes) {
            for (const std::uint32_t row : reuse_.open_rows(small_.kinds[kind].items.front(), shape, most_rows + 1)) {
                Shapes& admitted = admitted_.try_emplace(row, small_.kinds.size(), no_index).first->second;
                if (admitted[kind] == no_index) admitted[kind] = shape;
            }
        }
        return admitted_.size() <= most_rows;
    }

    void group_nodes() {
        std::map<std::tuple<Shapes, std::vector<Amount>, double>, std::size_t> groups;
        for (const auto& [row, shapes] : admitted_) {
            const Bin& room = reuse_.room(row);
            std::vector<Amount> amounts(room.devices().begin(), room.devices().end());
            for (const SmallProblem::Kind& kind : small_.kinds) {
                for (const Need& need : kind.needs) amounts.push_back(room.free(need.column));
            }
            const std::uint32_t type = problem_.node_types[problem_.nodes.index(row)];
            const double cost = reuse_.is_spare(row) && type != no_index ? cost_of_host(type) : 0;
            const auto [group, added] = groups.try_emplace({shapes, std::move(amounts), cost}, small_.hosts.size());
            // A node is already paid for until its work would start, and has booted.
            if (added) small_.hosts.push_back({.room = room, .shapes = shapes, .cost = cost / 1000});
            small_.hosts[group->second].rows.push_back(row);
            ++small_.hosts[group->second].count;
        }
    }

    /// Whether the other kind would get new hosts that may not be bought for this one.
    bool may_only_backfill(std::uint32_t kind, std::uint32_t other) const {
        const PendingItem pending{.shape = sample(kind).shapes.front()};
        return std::ranges::any_of(small_.hosts, [&](const SmallProblem::Hosts& hosts) {
            return hosts.count == 0 && hosts.shapes[other] != no_index && ranking_.may_backfill(pending, hosts.type) &&
                   !ranking_.justifies(pending, hosts.type);
        });
    }

    /// CPU work that took the place of GPU work would have more GPU hosts bought. It gets what room is left afterwards.
    void keep_out_backfill() {
        for (std::uint32_t kind = 0; kind < small_.kinds.size(); ++kind) {
            for (std::uint32_t other = 0; other < small_.kinds.size(); ++other) {
                if (!may_only_backfill(kind, other) || may_only_backfill(other, kind)) continue;
                for (SmallProblem::Hosts& hosts : small_.hosts) {
                    if (hosts.count > 0 && hosts.shapes[other] != no_index) hosts.shapes[kind] = no_index;
                }
            }
        }
    }

    /// An unpriced type counts by its size: the largest share of any type's that it has of each resource.
    double cost_of_host(std::uint32_t type) const {
        if (const std::optional<double> cost = ranking_.cost(type)) return std::max(*cost, least_cost);
        double size = 0.01;
        for (std::uint32_t column = 0; column < common_columns; ++column) {
            Amount largest = 1;
            for (const Offer& offer : problem_.offers) largest = std::max(largest, offer.first_host.free(column));
            size += to_units(problem_.offers[type].first_host.free(column)) / to_units(largest);
        }
        return size;
    }

    void set_costs() {
        for (auto& [type, cost] : small_.types)
            cost = cost_of_host(type) * static_cast<double>(problem_.offers[type].type->hosts);
    }

    void note_starved() {
        std::set<std::uint32_t> seen;
        for (std::uint32_t kind = 0; kind < small_.kinds.size(); ++kind) {
            const Item& item = sample(kind);
            if (item.paused || !seen.insert(item.shapes.front()).second) continue;
            if (has_a_host(problem_, item, reuse_, purchases_.budget())) continue;
            std::vector<std::uint32_t>& types = small_.starved.emplace_back();
            for (const auto& [type, cost] : small_.types) {
                const auto fits = [&, type = type](std::uint32_t shape) {
                    return problem_.shapes[shape].fits[type] != 0;
                };
                if (std::ranges::any_of(item.shapes, fits)) types.push_back(type);
            }
        }
    }

    const Problem& problem_;
    const TypeRanking& ranking_;
    NodeReuse& reuse_;
    const Purchases& purchases_;
    SmallProblem small_;
    std::map<std::uint32_t, Shapes> admitted_;  ///< by row
};

}  // namespace

std::optional<SmallProblem> as_small_problem(const Problem& problem, const TypeRanking& ranking, NodeReuse& reuse,
                                             const Purchases& purchases, std::span<const std::int64_t> left) {
    return SmallProblemReader(problem, ranking, reuse, purchases).read(left);
}

bool has_a_host(const Problem& problem, const Item& item, const NodeReuse& reuse, const Budget& budget) {
    return std::ranges::any_of(item.shapes, [&](std::uint32_t shape) {
        for (std::uint32_t type = 0; type < problem.offers.size(); ++type) {
            if (budget.bought(type) > 0 && problem.shapes[shape].fits[type] != 0) return true;
        }
        return problem.some_node_could_hold(shape) &&
               problem.nodes.any_could_hold(shape, [&](std::uint32_t row) { return !reuse.is_out(row); });
    });
}

}  // namespace trimtab::planner
