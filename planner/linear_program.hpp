#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace trimtab::planner {

/// Minimises a cost over variables that are at least 0, with each row's sum at most its bound. It is the revised
/// simplex method, and goes on from its last solution when columns are added or costs change.
///
/// A plan solves dozens of programs of a few dozen rows. CLP's set-up alone took longer than the rest of such a plan.
class LinearProgram {
public:
    struct Entry {
        std::uint32_t row = 0;
        double value = 0;
    };

    explicit LinearProgram(std::vector<double> bounds);

    /// Columns are numbered from 0.
    std::size_t add_column(double cost, std::span<const Entry> entries);
    void set_cost(std::size_t column, double cost) { costs_[rows_ + column] = cost; }
    /// A hint, before the first solution: the column, which has no other entry, should fill its row.
    void start_with(std::size_t column);

    /// False if no solution keeps to the bounds. After a great many steps it settles for the solution that it has.
    bool solve();

    double value(std::size_t column) const;
    double objective() const;
    /// What one more unit of the row's bound would save. If there is no solution: by how much it would come closer.
    double price(std::uint32_t row) const { return -duals_[row]; }
    /// The arithmetic so far, as a measure of time that is the same on every machine.
    std::int64_t work() const { return work_; }

private:
    std::span<const Entry> entries_of(std::size_t variable) const {
        return std::span(entries_).subspan(starts_[variable], starts_[variable + 1] - starts_[variable]);
    }
    bool is_feasible() const;
    void compute_duals(bool feasible);
    std::pair<std::size_t, double> choose_entering(bool feasible);
    void compute_direction(std::size_t variable);
    std::size_t choose_leaving(bool feasible) const;
    void pivot(std::size_t variable, std::size_t place, double reduced_cost);

    // The variables are a slack for each row, and then the columns.
    std::size_t rows_;
    std::vector<double> costs_;
    std::vector<std::uint32_t> starts_;
    std::vector<Entry> entries_;
    std::vector<std::size_t> places_;    ///< by variable: where it is in the basis, if it is
    std::vector<std::size_t> basis_;     ///< by place
    std::vector<double> values_;         ///< by place
    std::vector<double> inverse_;        ///< of the basis: [row * rows_ + place]
    std::vector<double> duals_;          ///< by row
    std::vector<double> direction_;      ///< by place: how the basis changes as the entering variable grows
    std::vector<std::uint32_t> moving_;  ///< the places where that is not 0
    std::size_t next_priced_ = 0;
    bool was_feasible_ = false;
    std::int64_t work_ = 0;
};

}  // namespace trimtab::planner
