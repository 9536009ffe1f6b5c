#include "planner/placement/gang.hpp"

#include <array>

#include "planner/placement/gang_search.hpp"

namespace trimtab::planner {
namespace {

/// How many orders of the parts are tried before a gang is given up.
constexpr int max_orders = 8;

using Order = std::vector<std::uint32_t>;

/// GPUs first, then other resources by falling column, which ends with memory and CPU.
Order largest_first(std::span<const GangPart> parts) {
    std::vector<std::vector<std::pair<std::uint32_t, Amount>>> sizes;
    Order order;
    for (std::uint32_t part = 0; part < parts.size(); ++part) {
        auto& size = sizes.emplace_back();
        for (const Need& need : parts[part].needs) {
            size.emplace_back(need.column == column::gpu ? no_index : need.column, need.amount);
        }
        std::ranges::sort(size, std::greater<>{});
        if (parts[part].count > 0) order.push_back(part);
    }
    std::ranges::stable_sort(order,
                             [&](std::uint32_t left, std::uint32_t right) { return sizes[left] > sizes[right]; });
    return order;
}

/// One try at a gang, by a policy or else by first fit. What it has taken goes back unless it is kept.
class Attempt {
public:
    Attempt(NodeTable& table, std::span<const GangPart> parts, PolicyCaller* policy = nullptr, std::uint32_t flags = 0)
        : table_(table), parts_(parts), policy_(policy), flags_(flags), used_(table.size()), open_(table.size()) {}
    Attempt(const Attempt&) = delete;
    Attempt& operator=(const Attempt&) = delete;
    ~Attempt() { undo(); }

    bool run(Strategy strategy, const Order& order) {
        if (order.empty()) return true;
        const bool packs = strategy == Strategy::pack || strategy == Strategy::strict_pack;
        if (packs && place_on_one_node(order)) return true;
        stuck_ = order.back();
        if (strategy == Strategy::strict_pack) return false;
        return std::ranges::all_of(order, [&](std::uint32_t part) { return place_part(stuck_ = part, strategy); });
    }

    /// The part that found no room.
    std::uint32_t stuck() const { return stuck_; }
    /// Whether the policy turned down nodes that had room.
    bool declined() const { return declined_; }
    std::vector<GangPlacement> keep() { return std::exchange(placements_, {}); }

private:
    enum class Among : std::uint8_t { used, unused, any };

    bool place_part(std::uint32_t part, Strategy strategy) {
        std::int64_t left = parts_[part].count;
        for (const auto eligible : parts_[part].alternatives) {
            const auto some = [&](Among among, std::int64_t count, std::int64_t max_per_node) {
                if (count == 0) return false;
                for (std::uint32_t row = 0; row < table_.size(); ++row) {
                    open_[row] = eligible[row] != 0 &&
                                 (among == Among::any || (used_[row] != 0) == (among == Among::used)) &&
                                 table_.columns().has_room(row, parts_[part].needs);
                }
                const std::int64_t before = left;
                for (const trimtab_pick& pick : choose(part, count, max_per_node)) {
                    take(part, pick.node, pick.count, pick.gpu);
                    left -= pick.count;
                }
                return left < before;
            };
            for (bool progress = true; progress && left > 0;) {
                if (strategy == Strategy::pack) {
                    progress = some(Among::used, left, unlimited) || some(Among::unused, 1, 1);
                } else {
                    progress =
                        some(Among::unused, left, 1) || (strategy == Strategy::spread && some(Among::any, left, 1));
                }
            }
        }
        return left == 0;
    }

    /// The choice is among the nodes that hold everything and suit the selectors best, and is made for the first part.
    bool place_on_one_node(const Order& order) {
        std::vector<std::size_t> fallbacks;
        for (std::uint32_t row = 0; row < table_.size(); ++row) {
            fallbacks.push_back(take_all(order, row));
            undo();
        }
        if (fallbacks.empty() || std::ranges::min(fallbacks) == no_index) return false;
        const std::size_t least = std::ranges::min(fallbacks);
        std::ranges::transform(fallbacks, open_.begin(), [&](std::size_t count) { return count == least; });
        const auto picks = choose(order.front(), 1, 1);
        return !picks.empty() && take_all(order, picks.front().node) != no_index;
    }

    /// Returns how many selectors had to be passed over, or `no_index` once a part does not fit.
    std::size_t take_all(const Order& order, std::uint32_t row) {
        std::size_t passed_over = 0;
        for (const std::uint32_t index : order) {
            const GangPart& part = parts_[index];
            const auto match =
                std::ranges::find_if(part.alternatives, [&](auto eligible) { return eligible[row] != 0; });
            if (match == part.alternatives.end() || table_.columns().room(row, part.needs) < part.count)
                return no_index;
            passed_over += match - part.alternatives.begin();
            take(index, row, part.count);
        }
        return passed_over;
    }

    /// Among the open nodes, which all have room.
    std::span<const trimtab_pick> choose(std::uint32_t part, std::int64_t count, std::int64_t max_per_node) {
        const std::span<const Need> needs = parts_[part].needs;
        if (policy_ != nullptr && std::ranges::find(open_, 1) != open_.end()) {
            const std::uint32_t repeat =
                detail::flag_if(std::exchange(last_asked_, part) == part, TRIMTAB_PLACE_REPEAT);
            const auto picks = policy_->ask(table_, {.needs = needs,
                                                     .eligible = open_,
                                                     .count = count,
                                                     .max_per_node = max_per_node,
                                                     .flags = flags_ | repeat});
            declined_ = declined_ || picks.empty();
            return picks;
        }
        first_fits_.clear();
        for (std::uint32_t row = 0; row < table_.size() && count > 0; ++row) {
            if (open_[row] == 0) continue;
            first_fits_.push_back({row, no_index, table_.columns().room(row, needs, std::min(count, max_per_node))});
            count -= first_fits_.back().count;
        }
        return first_fits_;
    }

    void take(std::uint32_t part, std::uint32_t row, std::int64_t count, std::uint32_t gpu = no_index) {
        table_.take(row, parts_[part].needs, count, gpu,
                    &placements_.emplace_back(GangPlacement{part, row, count}).gpus);
        used_[row] = 1;
    }

    void undo() {
        for (const GangPlacement& placement : placements_) {
            table_.give_back(placement.row, parts_[placement.part].needs, placement.count, placement.gpus);
            used_[placement.row] = 0;
        }
        placements_.clear();
    }

    NodeTable& table_;
    std::span<const GangPart> parts_;
    PolicyCaller* policy_;
    std::uint32_t flags_;
    std::vector<std::uint8_t> used_;
    std::vector<std::uint8_t> open_;
    std::vector<trimtab_pick> first_fits_;
    std::vector<GangPlacement> placements_;
    std::uint32_t stuck_ = 0;
    std::uint32_t last_asked_ = no_index;
    bool declined_ = false;
};

/// An order in which first fit places the gang. A part that finds no room goes first in the next try.
std::optional<Order> workable_order(NodeTable& table, Strategy strategy, std::span<const GangPart> parts) {
    Order order = largest_first(parts);
    for (int tries = 0; tries < max_orders; ++tries) {
        Attempt attempt(table, parts);
        if (attempt.run(strategy, order)) return order;
        const auto stuck = std::ranges::find(order, attempt.stuck());
        if (stuck == order.begin()) break;
        std::rotate(order.begin(), stuck, stuck + 1);
    }
    return std::nullopt;
}

}  // namespace

bool gang_may_fit(NodeTable& table, Strategy strategy, std::span<const GangPart> parts) {
    if (workable_order(table, strategy, parts)) return true;
    const GangSearchResult result = search_gang(table, strategy, parts);
    for (const GangPlacement& placement : result.placements)
        table.give_back(placement.row, parts[placement.part].needs, placement.count, placement.gpus);
    return result.outcome != GangSearchResult::Outcome::impossible;
}

std::optional<std::vector<GangPlacement>> place_gang(NodeTable& table, Strategy strategy,
                                                     std::span<const GangPart> parts, PolicyCaller& policy,
                                                     std::uint32_t flags) {
    const std::optional<Order> order = workable_order(table, strategy, parts);
    if (!order) {
        GangSearchResult result = search_gang(table, strategy, parts);
        if (result.outcome != GangSearchResult::Outcome::found) return std::nullopt;
        return std::move(result.placements);
    }
    // A policy sees one part at a time, so its choices may leave no room for a later one. First fit is known to work.
    for (PolicyCaller* chooser : std::array<PolicyCaller*, 2>{&policy, nullptr}) {
        Attempt attempt(table, parts, chooser, flags);
        if (attempt.run(strategy, *order)) return attempt.keep();
        if (attempt.declined()) break;
    }
    return std::nullopt;
}

}  // namespace trimtab::planner
