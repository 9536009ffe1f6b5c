#pragma once

#include <memory>

#include "planner/cheapest/cover_problem.hpp"

class ClpSimplex;

namespace trimtab::planner {

/// The linear program over known patterns: how many of each, in fractions, cover the work most cheaply within the
/// limits. Its dual prices say what a new pattern would have to be worth.
class MasterProblem {
public:
    /// `left` is by kind. A pattern's cost is multiplied by its type's `markups`.
    MasterProblem(const CoverProblem& cover, std::span<const std::int64_t> left, const Budget& budget,
                  std::vector<double> markups);
    MasterProblem(const MasterProblem&) = delete;
    MasterProblem& operator=(const MasterProblem&) = delete;
    ~MasterProblem();

    /// Adds those that are new, and says how many were.
    std::size_t add(std::vector<Pattern> patterns);
    void set_markups(std::vector<double> markups);
    const std::vector<double>& markups() const { return markups_; }
    /// False if the solver gave up.
    bool solve();

    const std::vector<Pattern>& patterns() const { return patterns_; }
    double hosts(std::size_t pattern) const;
    /// With markups, and with a penalty for work that the limits leave uncovered.
    double objective() const;
    /// Of the hosts alone.
    double cost() const;
    /// By kind.
    const std::vector<double>& values() const { return values_; }
    /// What the work on a host of the type must be worth to lower the objective.
    double threshold(std::uint32_t type) const;
    /// Whether a limit shapes the solution.
    bool is_limited() const;

private:
    double scaled_cost(const Pattern& pattern) const { return pattern.cost * markups_[pattern.type] / money_unit_; }

    const CoverProblem& cover_;
    std::vector<Budget::SharedLimit> limits_;
    std::vector<double> markups_;
    double money_unit_ = 0;
    std::unique_ptr<ClpSimplex> solver_;
    std::vector<Pattern> patterns_;
    std::set<std::pair<std::uint32_t, Packing>> known_;
    std::vector<double> values_;
};

}  // namespace trimtab::planner
