#include "planner/placement/gang_search.hpp"

namespace trimtab::planner {
namespace {

using Outcome = GangSearchResult::Outcome;

constexpr std::int64_t most_searched_bundles = 64;
constexpr int most_search_steps = 20'000;

bool may_take(const NodeTable& table, const GangPart& part, std::uint32_t row) {
    return table.columns().has_room(row, part.needs) &&
           std::ranges::any_of(part.alternatives, [&](auto eligible) { return eligible[row] != 0; });
}

/// Whether these nodes lack the room for one of the parts alone, or the sum of a resource for all of them.
bool too_little_room(const NodeTable& table, Strategy strategy, std::span<const GangPart> parts, std::uint32_t first,
                     std::uint32_t last) {
    const std::int64_t per_node = strategy == Strategy::strict_spread ? 1 : max_count;
    std::map<std::uint32_t, Sum> lacking;
    std::vector<std::uint8_t> usable(last - first);
    Sum bundles = 0;
    for (const GangPart& part : parts) {
        Sum room = 0;
        for (std::uint32_t row = first; row < last && part.count > 0; ++row) {
            if (!may_take(table, part, row)) continue;
            room += table.columns().room(row, part.needs, per_node);
            usable[row - first] = 1;
        }
        if (room < part.count) return true;
        bundles += part.count;
        for (const Need& need : part.needs) lacking[need.column] += Sum{need.amount} * part.count;
    }
    for (auto& [column, amount] : lacking) {
        for (std::uint32_t row = first; row < last; ++row)
            amount -= usable[row - first] != 0 ? table.columns().available(column)[row] : 0;
        if (amount > 0) return true;
    }
    return per_node == 1 && std::ranges::count(usable, 1) < bundles;
}

/// Backtracks over the node, and the device, of each bundle.
class Backtracking {
public:
    Backtracking(NodeTable& table, Strategy strategy, std::span<const GangPart> parts)
        : table_(table), apart_(strategy == Strategy::strict_spread), parts_(parts) {
        for (std::uint32_t part = 0; part < parts.size(); ++part)
            bundles_.insert(bundles_.end(), parts[part].count, part);
    }

    GangSearchResult on_rows(std::uint32_t first, std::uint32_t last) {
        if (place_next(first, last)) return {Outcome::found, std::move(placements_)};
        return {steps_ < most_search_steps ? Outcome::impossible : Outcome::unknown};
    }

private:
    /// One for each free amount that holds the share. Whole GPUs leave no choice.
    std::vector<std::uint32_t> devices_for(const GangPart& part, std::uint32_t row) const {
        const auto gpu = std::ranges::find(part.needs, column::gpu, &Need::column);
        if (gpu == part.needs.end() || gpu->amount >= one) return {no_index};
        const auto free = table_.columns().gpus(row);
        std::vector<std::uint32_t> devices;
        for (std::uint32_t device = 0; device < free.size(); ++device) {
            if (free[device] >= gpu->amount && std::ranges::find(free, free[device]) == free.begin() + device)
                devices.push_back(device);
        }
        return devices;
    }

    // NOLINTNEXTLINE(misc-no-recursion): no deeper than most_searched_bundles
    bool place_next(std::uint32_t first, std::uint32_t last) {
        if (placements_.size() == bundles_.size()) return true;
        const std::uint32_t index = bundles_[placements_.size()];
        const GangPart& part = parts_[index];
        // Equal bundles take their nodes in order.
        const bool follows_equal = !placements_.empty() && placements_.back().part == index;
        for (std::uint32_t row = follows_equal ? placements_.back().row : first; row < last; ++row) {
            if (++steps_ >= most_search_steps) return false;
            if (!may_take(table_, part, row) ||
                (apart_ && std::ranges::count(placements_, row, &GangPlacement::row) > 0))
                continue;
            for (const std::uint32_t device : devices_for(part, row)) {
                table_.take(row, part.needs, 1, device, &placements_.emplace_back(GangPlacement{index, row, 1}).gpus);
                if (place_next(first, last)) return true;
                table_.give_back(row, part.needs, 1, placements_.back().gpus);
                placements_.pop_back();
            }
        }
        return false;
    }

    NodeTable& table_;
    bool apart_;
    std::span<const GangPart> parts_;
    std::vector<std::uint32_t> bundles_;  ///< the part of each
    std::vector<GangPlacement> placements_;
    int steps_ = 0;
};

}  // namespace

GangSearchResult search_gang(NodeTable& table, Strategy strategy, std::span<const GangPart> parts) {
    Sum bundles = 0;
    for (const GangPart& part : parts) bundles += part.count;
    std::optional<Backtracking> backtracking;
    if (bundles <= most_searched_bundles) backtracking.emplace(table, strategy, parts);

    // First fit is exact for equal bundles.
    Outcome outcome = Outcome::impossible;
    const std::uint32_t nodes_at_once = strategy == Strategy::strict_pack ? 1 : table.size();
    for (std::uint32_t first = 0; parts.size() > 1 && first < table.size(); first += nodes_at_once) {
        if (too_little_room(table, strategy, parts, first, first + nodes_at_once)) continue;
        GangSearchResult result =
            backtracking ? backtracking->on_rows(first, first + nodes_at_once) : GangSearchResult{};
        if (result.outcome == Outcome::found) return result;
        if (result.outcome == Outcome::unknown) outcome = Outcome::unknown;
    }
    return {outcome};
}

}  // namespace trimtab::planner
