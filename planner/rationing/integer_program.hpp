#pragma once

#include <functional>
#include <optional>

#include "planner/linear_program.hpp"

namespace trimtab::planner {

/// Whole numbers from 0 up, with each row's sum at most its bound, which all zeros must satisfy. It is solved for one
/// objective after another, by branch and price: columns are made as the prices call for them.
class IntegerProgram {
public:
    using Entry = LinearProgram::Entry;
    /// Adds the columns that are worth having at these prices, and says how much work that took. While the program has
    /// no solution, costs do not count.
    using Pricing = std::function<std::int64_t(const LinearProgram& prices, bool feasible)>;

    enum class Branching {
        first,   ///< a decision that shapes the rest
        normal,  ///< the one nearest to the next whole number goes first
        last,    ///< it is mostly whole once the others are
    };

    std::uint32_t add_row(double bound);
    std::size_t add_column(Branching branching, std::vector<Entry> entries = {}, double cost = 0);
    void add_entry(std::size_t column, Entry entry) { columns_[column].entries.push_back(entry); }
    void set_cost(std::size_t column, double cost) { columns_[column].cost = cost; }

    /// Improves the solution, for a bounded amount of work. One that is lower by less than `least_gain` is no better.
    void minimise(double least_gain, const Pricing& pricing);
    /// Later solutions have to do as well by the present costs, which are then cleared.
    void hold_objective();

    std::int64_t value(std::size_t column) const { return columns_[column].value; }
    double objective() const;

private:
    struct Column {
        Branching branching = Branching::normal;
        std::vector<Entry> entries;
        double cost = 0;
        std::int64_t value = 0;
    };

    /// sign * value <= bound
    struct Branch {
        std::size_t column = 0;
        double sign = 1;
        double bound = 0;
    };

    /// Nothing if the branches allow no solution, or the work is used up.
    std::optional<LinearProgram> relax(const Pricing& pricing);
    std::optional<std::size_t> choose_branch(const LinearProgram& relaxed) const;
    void explore(double least_gain, const Pricing& pricing);

    std::vector<double> bounds_;
    std::vector<Column> columns_;
    std::vector<Branch> branches_;
    std::int64_t work_left_ = 0;
};

}  // namespace trimtab::planner
