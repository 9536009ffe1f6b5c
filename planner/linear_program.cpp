#include "planner/linear_program.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace trimtab::planner {
namespace {

constexpr std::size_t no_place = std::numeric_limits<std::size_t>::max();
constexpr double feasibility_tolerance = 1e-7;
constexpr double optimality_tolerance = 1e-9;
constexpr double pivot_tolerance = 1e-9;
/// Smaller numbers are rounding errors, and would make the sparse vectors dense.
constexpr double zero_tolerance = 1e-13;

void add_multiple(double* __restrict sums, double factor, const double* __restrict terms, std::size_t size) {
#pragma omp simd
    for (std::size_t index = 0; index < size; ++index) sums[index] += factor * terms[index];
}

}  // namespace

LinearProgram::LinearProgram(std::vector<double> bounds)
    : rows_(bounds.size()),
      costs_(rows_),
      values_(std::move(bounds)),
      inverse_(rows_ * rows_),
      duals_(rows_),
      direction_(rows_) {
    constexpr std::size_t usual_columns_per_row = 8;
    for (auto* by_variable : {&places_, &basis_}) by_variable->reserve(usual_columns_per_row * rows_);
    costs_.reserve(usual_columns_per_row * rows_);
    starts_.reserve(usual_columns_per_row * rows_);
    entries_.reserve(2 * usual_columns_per_row * rows_);
    moving_.reserve(rows_);
    starts_.push_back(0);
    for (std::uint32_t row = 0; row < rows_; ++row) {
        entries_.push_back({row, 1});
        starts_.push_back(row + 1);
        places_.push_back(row);
        basis_.push_back(row);
        inverse_[row * rows_ + row] = 1;
    }
}

std::size_t LinearProgram::add_column(double cost, std::span<const Entry> entries) {
    costs_.push_back(cost);
    entries_.insert(entries_.end(), entries.begin(), entries.end());
    starts_.push_back(static_cast<std::uint32_t>(entries_.size()));
    places_.push_back(no_place);
    return costs_.size() - rows_ - 1;
}

void LinearProgram::start_with(std::size_t column) {
    const auto [row, value] = entries_of(rows_ + column).front();
    double& diagonal = inverse_[row * rows_ + row];
    values_[row] /= diagonal * value;
    diagonal = 1 / value;
    places_[basis_[row]] = no_place;
    places_[basis_[row] = rows_ + column] = row;
}

bool LinearProgram::is_feasible() const {
    return std::ranges::all_of(values_, [](double value) { return value >= -feasibility_tolerance; });
}

/// Until the bounds are kept, the cost is by how much they are not.
void LinearProgram::compute_duals(bool feasible) {
    std::ranges::fill(duals_, 0);
    for (std::size_t place = 0; place < rows_; ++place) {
        const double shortfall = values_[place] < -feasibility_tolerance ? -1 : 0;
        const double cost = feasible ? costs_[basis_[place]] : shortfall;
        if (cost == 0) continue;
        for (std::size_t row = 0; row < rows_; ++row) duals_[row] += cost * inverse_[row * rows_ + place];
        work_ += static_cast<std::int64_t>(rows_);
    }
}

/// The variable that lowers the cost fastest, of the first stretch that has any, with its reduced cost.
std::pair<std::size_t, double> LinearProgram::choose_entering(bool feasible) {
    const std::size_t stretch = std::max<std::size_t>(24, rows_ / 2);
    std::pair<std::size_t, double> best(no_place, 0);
    std::size_t seen = 0;
    for (; seen < costs_.size() && (best.first == no_place || seen < stretch); ++seen) {
        next_priced_ = (next_priced_ == 0 ? costs_.size() : next_priced_) - 1;
        if (places_[next_priced_] != no_place) continue;
        double reduced = feasible ? costs_[next_priced_] : 0;
        for (const auto& [row, value] : entries_of(next_priced_)) reduced -= duals_[row] * value;
        if (reduced >= std::min(best.second, -optimality_tolerance)) continue;
        double magnitude = 1;
        for (const auto& [row, value] : entries_of(next_priced_)) magnitude += std::abs(duals_[row] * value);
        if (reduced < -optimality_tolerance * magnitude) best = {next_priced_, reduced};
    }
    work_ += static_cast<std::int64_t>(4 * seen);
    return best;
}

void LinearProgram::compute_direction(std::size_t variable) {
    std::ranges::fill(direction_, 0);
    for (const auto& [row, value] : entries_of(variable))
        add_multiple(direction_.data(), value, &inverse_[row * rows_], rows_);
    moving_.clear();
    for (std::uint32_t place = 0; place < rows_; ++place) {
        if (std::abs(direction_[place]) <= zero_tolerance) direction_[place] = 0;
        if (direction_[place] != 0) moving_.push_back(place);
    }
}

/// The first to reach 0, from above or below. Of several, the one that moves fastest is the safest to divide by.
std::size_t LinearProgram::choose_leaving(bool feasible) const {
    std::size_t best = no_place;
    double least = HUGE_VAL;
    for (const std::uint32_t place : moving_) {
        const bool below = !feasible && values_[place] < -feasibility_tolerance;
        const double speed = below ? -direction_[place] : direction_[place];
        if (speed <= pivot_tolerance) continue;
        const double step = (below ? -values_[place] : std::max(values_[place], 0.0)) / speed;
        const bool tie = best != no_place && std::abs(step - least) <= zero_tolerance * (1 + least);
        if (tie ? speed > std::abs(direction_[best]) : step < least) {
            best = place;
            least = step;
        }
    }
    return best;
}

void LinearProgram::pivot(std::size_t variable, std::size_t place, double reduced_cost) {
    const double scale = 1 / direction_[place];
    const double step = std::max(values_[place] * scale, 0.0);
    for (const std::uint32_t other : moving_) values_[other] -= step * direction_[other];
    values_[place] = step;
    for (std::size_t row = 0; row < rows_; ++row) {
        double* inverse = &inverse_[row * rows_];
        if (std::abs(inverse[place]) <= zero_tolerance) continue;
        const double factor = inverse[place] * scale;
        if (4 * moving_.size() > rows_) {
            add_multiple(inverse, -factor, direction_.data(), rows_);
        } else {
            for (const std::uint32_t other : moving_) inverse[other] -= factor * direction_[other];
        }
        inverse[place] = factor;
        duals_[row] += reduced_cost * factor;
        work_ += std::ssize(moving_);
    }
    places_[basis_[place]] = no_place;
    places_[basis_[place] = variable] = place;
    work_ += static_cast<std::int64_t>(4 * rows_);
}

bool LinearProgram::solve() {
    // New columns come last, and are the likeliest to enter.
    next_priced_ = 0;
    bool duals_are_current = false;
    for (std::size_t pivots = 0; pivots < 200 + 40 * rows_; ++pivots) {
        // Pivots keep a solution within the bounds, so what strays later is rounding error.
        was_feasible_ = was_feasible_ || is_feasible();
        if (!std::exchange(duals_are_current, was_feasible_)) compute_duals(was_feasible_);
        const auto [variable, reduced_cost] = choose_entering(was_feasible_);
        if (variable == no_place) break;
        compute_direction(variable);
        const std::size_t place = choose_leaving(was_feasible_);
        if (place == no_place) break;
        pivot(variable, place, reduced_cost);
    }
    return was_feasible_;
}

double LinearProgram::value(std::size_t column) const {
    const std::size_t place = places_[rows_ + column];
    return place == no_place ? 0 : std::max(values_[place], 0.0);
}

double LinearProgram::objective() const {
    double total = 0;
    for (std::size_t place = 0; place < rows_; ++place) total += costs_[basis_[place]] * std::max(values_[place], 0.0);
    return total;
}

}  // namespace trimtab::planner
