#pragma once

#include "planner/cheapest/master_problem.hpp"
#include "planner/cheapest/packer.hpp"

namespace trimtab::planner {

/// The cheapest cover in fractions of hosts, by column generation: the master prices the work, and the packer finds
/// hosts that are worth more than they cost at those prices.
class Relaxation {
public:
    /// Starts from the `known` patterns, cut down to what is `left` of each kind.
    Relaxation(const CoverProblem& cover, Packer& packer, std::vector<std::int64_t> left, const Budget& budget,
               std::vector<double> markups, std::vector<Pattern> known);

    /// Adds the hosts that look good with each kind at its usual value, which saves the first few rounds.
    void seed();
    /// Solves, with up to this many rounds of new patterns. `effort` applies where a quick search finds none.
    void improve(int rounds, Packer::Effort effort = Packer::Effort::quick);

    MasterProblem& master() { return master_; }
    const MasterProblem& master() const { return master_; }

private:
    /// These say whether any was new.
    bool add(std::vector<Pattern> patterns);
    bool add_at_smoothed_prices(std::span<const double> to_beat);

    const CoverProblem& cover_;
    Packer& packer_;
    std::vector<std::int64_t> left_;
    MasterProblem master_;
    std::vector<double> smoothed_;  ///< by kind; empty unless it was seeded
};

}  // namespace trimtab::planner
