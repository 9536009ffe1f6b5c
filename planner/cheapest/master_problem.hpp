#pragma once

#include <boost/unordered/unordered_flat_set.hpp>

#include "planner/cheapest/cover_problem.hpp"
#include "planner/linear_program.hpp"

namespace trimtab::planner {

/// The linear program over known patterns: how many of each, in fractions, cover the work most cheaply within the
/// limits. Its dual prices say what a new pattern would have to be worth.
class MasterProblem {
public:
    /// `left` is by kind. A pattern's cost is multiplied by its type's `markups`.
    MasterProblem(const CoverProblem& cover, std::span<const std::int64_t> left, const Budget& budget,
                  std::vector<double> markups);

    /// Adds those that are new, and says how many were.
    std::size_t add(std::vector<Pattern> patterns);
    void set_markups(std::vector<double> markups);
    const std::vector<double>& markups() const { return markups_; }
    void solve();

    const std::vector<Pattern>& patterns() const { return patterns_; }
    double hosts(std::size_t pattern) const { return program_.value(values_.size() + pattern); }
    /// With markups, and with a penalty for work that the limits leave uncovered.
    double objective() const { return program_.objective() * money_unit_; }
    /// Of the hosts alone.
    double cost() const;
    /// By kind.
    const std::vector<double>& values() const { return values_; }
    /// What the work on a host of the type must be worth to lower the objective.
    double threshold(std::uint32_t type) const;
    /// Whether a limit shapes the solution.
    bool is_limited() const;

private:
    std::uint32_t row_of(std::uint32_t limit) const { return static_cast<std::uint32_t>(values_.size()) + limit; }
    double scaled_cost(const Pattern& pattern) const { return pattern.cost * markups_[pattern.type] / money_unit_; }

    const CoverProblem& cover_;
    std::vector<Budget::SharedLimit> limits_;
    std::vector<double> markups_;
    double money_unit_ = 0;
    LinearProgram program_;
    std::vector<Pattern> patterns_;
    boost::unordered_flat_set<std::size_t> known_;  ///< hashes of the patterns
    std::vector<double> values_;
    bool solved_ = false;
};

}  // namespace trimtab::planner
