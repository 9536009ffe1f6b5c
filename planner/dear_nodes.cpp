#include "planner/dear_nodes.hpp"

namespace trimtab::planner {
namespace {

/// A smaller gain is not worth a boot.
constexpr double dear_ratio = 2;

}  // namespace

Dearness dearness_of(const Problem& problem, ScorerChain& scorer_chain, std::uint32_t node, std::uint32_t shape,
                     std::int64_t count) {
    const std::uint32_t own = problem.node_types[node];
    const Node& kept = problem.snapshot.nodes[node];
    // Such a node stays anyway.
    if (own == no_index || problem.offers[own].type->min_workers > 0 || kept.is_protected ||
        problem.snapshot.frozen_types.contains(kept.type))
        return Dearness::fair;
    const Shape& wanted = problem.shapes[shape];
    const std::optional<double> price = kept.price ? kept.price : problem.offers[own].type->price;
    if (!price) {
        if (wanted.fits[own] == 0) return Dearness::fair;
        Candidates alone;
        alone.add(own);
        alone.hold(shape, 1);
        return scorer_chain.score(alone).ill_suited(0) ? Dearness::by_scorers : Dearness::fair;
    }
    for (std::uint32_t type = 0; type < problem.offers.size(); ++type) {
        const Offer& offer = problem.offers[type];
        if (type == own || wanted.fits[type] == 0 || !offer.type->price) continue;
        const std::int64_t hosts =
            std::max((count - 1) / offer.first_host.room(wanted.needs, count) + 1, offer.type->hosts);
        if (*price > dear_ratio * *offer.type->price * static_cast<double>(hosts)) return Dearness::by_price;
    }
    return Dearness::fair;
}

}  // namespace trimtab::planner
