#pragma once

#include "planner/rationing/small_problem.hpp"

namespace trimtab::planner {

/// The most valuable way to fill one host, of those that leave room for nothing more and are not yet known. Unlike the
/// cost search's packer it tries every count, so it is exact unless it runs out of steps.
class BestPacking {
public:
    /// Each is a count for every kind.
    using Known = std::set<std::vector<std::int64_t>>;

    /// `values` is by kind. What is found is added to `known`.
    BestPacking(const SmallProblem& problem, const SmallProblem::Hosts& hosts, std::span<const double> values,
                double to_beat, Known& known);

    /// Empty if none is worth more than `to_beat`. `Portion::pending` is a kind.
    const Packing& packing() const { return best_; }
    std::int64_t steps() const { return steps_; }

private:
    /// For each common resource, and last for their mean share of the host.
    using Measures = std::array<double, common_columns + 1>;

    struct Choice {
        std::uint32_t kind = 0;
        double value = 0;
        // These two are of this choice and all later ones.
        double total_value = 0;
        Measures density{};
    };

    template <class AmountOf>
    Measures measure(AmountOf amount_of) const;
    std::int64_t room(const Bin& bin, std::uint32_t kind) const;
    double bound(const Bin& bin, std::size_t next) const;
    void extend(const Bin& bin, double value, std::size_t next);

    const SmallProblem& problem_;
    const Bin& host_;
    const Known& known_;
    std::vector<Choice> choices_;
    std::vector<std::int64_t> counts_;  ///< by kind
    double to_beat_;
    Packing best_;
    std::int64_t steps_ = 0;
};

}  // namespace trimtab::planner
