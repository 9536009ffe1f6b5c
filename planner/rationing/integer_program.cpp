#include "planner/rationing/integer_program.hpp"

#include <algorithm>
#include <cmath>

namespace trimtab::planner {
namespace {

/// A few milliseconds, in the units of `LinearProgram::work`.
constexpr std::int64_t work_per_objective = 4'000'000;
constexpr double integrality_tolerance = 1e-6;

}  // namespace

std::uint32_t IntegerProgram::add_row(double bound) {
    bounds_.push_back(bound);
    return static_cast<std::uint32_t>(bounds_.size() - 1);
}

std::size_t IntegerProgram::add_column(Branching branching, std::vector<Entry> entries, double cost) {
    columns_.push_back({branching, std::move(entries), cost});
    return columns_.size() - 1;
}

double IntegerProgram::objective() const {
    double total = 0;
    for (const Column& column : columns_) total += column.cost * static_cast<double>(column.value);
    return total;
}

void IntegerProgram::hold_objective() {
    const double reached = objective();
    const std::uint32_t row = reached < 0 ? add_row(reached) : 0;
    for (Column& column : columns_) {
        if (reached < 0 && column.cost != 0) column.entries.push_back({row, column.cost});
        column.cost = 0;
    }
}

std::optional<LinearProgram> IntegerProgram::relax(const Pricing& pricing) {
    std::vector<double> bounds = bounds_;
    for (const Branch& branch : branches_) bounds.push_back(branch.bound);
    work_left_ -= std::ssize(bounds) * std::ssize(bounds) + 1000;
    LinearProgram relaxed(std::move(bounds));
    std::vector<Entry> entries;
    bool feasible = false;
    for (std::size_t added = 0; added < columns_.size() && work_left_ > relaxed.work();) {
        for (; added < columns_.size(); ++added) {
            entries = columns_[added].entries;
            for (std::size_t branch = 0; branch < branches_.size(); ++branch) {
                if (branches_[branch].column == added)
                    entries.push_back({static_cast<std::uint32_t>(bounds_.size() + branch), branches_[branch].sign});
            }
            relaxed.add_column(columns_[added].cost, entries);
            work_left_ -= 20 + std::ssize(branches_);
        }
        feasible = relaxed.solve();
        work_left_ -= pricing(relaxed, feasible);
    }
    work_left_ -= relaxed.work();
    return feasible && work_left_ > 0 ? std::optional(std::move(relaxed)) : std::nullopt;
}

std::optional<std::size_t> IntegerProgram::choose_branch(const LinearProgram& relaxed) const {
    std::optional<std::tuple<Branching, double, std::size_t>> best;
    for (std::size_t column = 0; column < columns_.size(); ++column) {
        const double value = relaxed.value(column);
        if (std::abs(value - std::round(value)) <= integrality_tolerance) continue;
        const Branching branching = columns_[column].branching;
        const std::tuple key(branching, branching == Branching::normal ? std::ceil(value) - value : 0, column);
        best = std::min(best.value_or(key), key);
    }
    return best ? std::optional(std::get<std::size_t>(*best)) : std::nullopt;
}

// NOLINTNEXTLINE(misc-no-recursion): each level adds a row, and the work is bounded
void IntegerProgram::explore(double least_gain, const Pricing& pricing) {
    std::optional<LinearProgram> relaxed = relax(pricing);
    if (!relaxed) return;
    const double bound = relaxed->objective();
    const auto may_gain = [&] { return bound <= objective() - least_gain * (1 - integrality_tolerance); };
    if (!may_gain()) return;
    const std::optional<std::size_t> column = choose_branch(*relaxed);
    if (!column) {
        for (std::size_t index = 0; index < columns_.size(); ++index)
            columns_[index].value = std::llround(relaxed->value(index));
        return;
    }
    const double value = relaxed->value(*column);
    relaxed.reset();
    const bool up_first = columns_[*column].branching == Branching::normal || std::round(value) > value;
    for (const bool up : {up_first, !up_first}) {
        branches_.push_back(up ? Branch{*column, -1, -std::ceil(value)} : Branch{*column, 1, std::floor(value)});
        if (may_gain()) explore(least_gain, pricing);
        branches_.pop_back();
    }
}

void IntegerProgram::minimise(double least_gain, const Pricing& pricing) {
    if (std::ranges::all_of(columns_, [](const Column& column) { return column.cost == 0; })) return;
    work_left_ = work_per_objective;
    explore(least_gain, pricing);
}

}  // namespace trimtab::planner
