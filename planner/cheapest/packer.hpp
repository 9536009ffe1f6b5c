#pragma once

#include "planner/cheapest/cover_problem.hpp"

namespace trimtab::planner {

/// Looks for the most valuable packing of one host: a knapsack in several dimensions, searched for a bounded number of
/// steps.
class Packer {
public:
    explicit Packer(const CoverProblem& cover);

    enum class Effort { quick, thorough };

    /// Patterns whose work is worth more than their type's entry in `to_beat`. Each is led by a different kind, which
    /// makes for fewer rounds than the best one alone would. `values` and `left` are by kind.
    std::vector<Pattern> search(std::span<const double> values, std::span<const std::int64_t> left,
                                std::span<const double> to_beat, Effort effort);
    /// Whether the steps for this problem are used up.
    bool exhausted() const;

private:
    struct Piece {
        std::uint32_t kind = 0;
        std::int64_t most = 0;
        double value = 0;
        double size = 0;  ///< the weighted share of the host that one takes
        double density = 0;
    };

    /// For one type: each kind's share of each resource, and how much each resource counted last time.
    struct Geometry {
        std::vector<double> shares;
        std::vector<double> weights;
    };

    Geometry& geometry(std::uint32_t type);
    double measure(const Geometry& geometry, std::span<const double> weights);
    void cut_pieces(std::uint32_t type, std::span<const double> values, std::span<const std::int64_t> left);
    double weigh(std::uint32_t type, double to_beat);
    void search(std::uint32_t type, double to_beat, std::int64_t steps, std::vector<Pattern>& found);
    void extend(const Bin& bin, double value, double space, std::size_t from, int discrepancies);
    void branch(const Bin& bin, double value, double space, const Piece& piece, std::int64_t fitting, std::size_t next,
                int discrepancies);

    const CoverProblem& cover_;
    std::vector<std::uint32_t> columns_;
    std::map<std::uint32_t, Geometry> geometries_;
    std::vector<Piece> pieces_;
    Packing packing_;
    std::vector<std::uint8_t> times_led_;  ///< by kind, in this search
    Packing best_;
    double best_value_ = 0;
    std::int64_t steps_ = 0;
    std::int64_t last_step_ = 0;
};

}  // namespace trimtab::planner
