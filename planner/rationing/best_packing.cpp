#include "planner/rationing/best_packing.hpp"

#include <cmath>

namespace trimtab::planner {
namespace {

constexpr std::int64_t most_packing_steps = 2000;
constexpr double value_tolerance = 1e-7;

}  // namespace

template <class AmountOf>
BestPacking::Measures BestPacking::measure(AmountOf amount_of) const {
    Measures shares{};
    for (std::uint32_t column = 0; column < common_columns; ++column) {
        if (host_.free(column) > 0) shares[column] = to_units(amount_of(column)) / to_units(host_.free(column));
        shares.back() += shares[column];
    }
    return shares;
}

BestPacking::BestPacking(const SmallProblem& problem, const SmallProblem::Hosts& hosts, std::span<const double> values,
                         double to_beat, Known& known)
    : problem_(problem), host_(hosts.room), known_(known), counts_(values.size()), to_beat_(to_beat + value_tolerance) {
    for (std::uint32_t kind = 0; kind < values.size(); ++kind) {
        if (hosts.shapes[kind] == no_index) continue;
        const auto needs = problem.kinds[kind].needs;
        Choice choice{kind, values[kind], values[kind] * static_cast<double>(room(host_, kind))};
        choice.density = measure([&](std::uint32_t column) {
            const auto need = std::ranges::find(needs, column, &Need::column);
            return need == needs.end() ? 0 : need->amount;
        });
        for (double& share : choice.density) share = choice.value / std::max(share, 1e-30);
        choices_.push_back(choice);
    }
    std::ranges::stable_sort(choices_, std::greater{}, [](const Choice& choice) { return choice.density.back(); });
    for (std::size_t later = choices_.size(); later-- > 1;) {
        Choice& earlier = choices_[later - 1];
        earlier.total_value += choices_[later].total_value;
        std::ranges::transform(earlier.density, choices_[later].density, earlier.density.begin(), std::ranges::max);
    }
    extend(host_, 0, 0);
    for (const auto& [kind, count] : best_) counts_[kind] = count;
    if (!best_.empty()) known.insert(counts_);
}

std::int64_t BestPacking::room(const Bin& bin, std::uint32_t kind) const {
    const SmallProblem::Kind& added = problem_.kinds[kind];
    if (added.apart == no_index) return bin.room(added.needs, added.count - counts_[kind]);
    for (std::uint32_t other = 0; other < counts_.size(); ++other) {
        if (counts_[other] > 0 && problem_.kinds[other].apart == added.apart) return 0;
    }
    return bin.room(added.needs, 1);
}

double BestPacking::bound(const Bin& bin, std::size_t next) const {
    if (next == choices_.size()) return 0;
    const Measures free = measure([&](std::uint32_t column) { return bin.free(column); });
    double most = choices_[next].total_value;
    for (std::size_t index = 0; index < free.size(); ++index) {
        // Work that needs none of a resource is not bounded by it.
        if (choices_[next].density[index] < 1e15) most = std::min(most, choices_[next].density[index] * free[index]);
    }
    return most;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than there are kinds
void BestPacking::extend(const Bin& bin, double value, std::size_t next) {
    ++steps_;
    if (value + bound(bin, next) <= to_beat_) return;
    if (next == choices_.size()) {
        const auto has_room = [&](const Choice& choice) { return room(bin, choice.kind) > 0; };
        if (std::ranges::any_of(choices_, has_room) || known_.contains(counts_)) return;
        to_beat_ = value + value_tolerance;
        best_.clear();
        for (const Choice& choice : choices_) {
            if (counts_[choice.kind] > 0) best_.push_back({choice.kind, counts_[choice.kind]});
        }
        return;
    }
    const Choice& choice = choices_[next];
    const std::int64_t most = room(bin, choice.kind);
    const std::int64_t least = next + 1 == choices_.size() ? most : 0;
    for (std::int64_t count = most; count >= least && steps_ < most_packing_steps; --count) {
        Bin fuller = bin;
        fuller.take(problem_.kinds[choice.kind].needs, counts_[choice.kind] = count);
        extend(fuller, value + choice.value * static_cast<double>(count), next + 1);
    }
    counts_[choice.kind] = 0;
}

}  // namespace trimtab::planner
