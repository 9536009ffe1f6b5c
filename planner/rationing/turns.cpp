#include "planner/rationing/turns.hpp"

namespace trimtab::planner {
namespace {

/// The least share of a host that one request takes. Work that no type holds uses up no limit.
double size_of(const Problem& problem, const Item& item) {
    const Shape& shape = problem.shapes[item.shapes.front()];
    std::int64_t most = 0;
    for (std::size_t type = 0; type < problem.offers.size(); ++type) {
        if (shape.fits[type] != 0) most = std::max(most, problem.offers[type].first_host.room(shape.needs, max_count));
    }
    return most == 0 ? 0 : 1 / static_cast<double>(most);
}

/// A size and a number of types.
using Turn = std::tuple<double, std::size_t, std::uint32_t>;

std::vector<std::uint32_t> sorted(std::vector<Turn> turns, const Budget& budget) {
    if (budget.shared_limits().empty()) {
        std::ranges::sort(turns, {}, [](const Turn& turn) { return std::pair(std::get<1>(turn), std::get<2>(turn)); });
    } else {
        std::ranges::sort(turns);
    }
    std::vector<std::uint32_t> indices;
    indices.reserve(turns.size());
    for (const auto& [size, types, index] : turns) indices.push_back(index);
    return indices;
}

}  // namespace

Items in_turn(const Problem& problem, const Budget& budget, const Items& items) {
    std::vector<Turn> turns;
    turns.reserve(items.size());
    for (const std::uint32_t index : items) {
        const Item& item = problem.items[index];
        turns.emplace_back(size_of(problem, item), problem.shapes[item.shapes.front()].type_count, index);
    }
    return sorted(std::move(turns), budget);
}

std::vector<std::uint32_t> gangs_in_turn(const Problem& problem, const Budget& budget) {
    std::vector<Turn> turns;
    for (std::uint32_t gang = 0; gang < problem.snapshot.gangs.size(); ++gang) {
        auto& [size, types, index] = turns.emplace_back(0, problem.offers.size(), gang);
        for (const std::uint32_t own : problem.items_of_gang(gang)) {
            const Item& item = problem.items[own];
            size += size_of(problem, item) * static_cast<double>(item.count);
            types = std::min(types, problem.shapes[item.shapes.front()].type_count);
        }
    }
    return sorted(std::move(turns), budget);
}

}  // namespace trimtab::planner
