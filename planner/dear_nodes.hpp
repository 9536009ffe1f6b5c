#pragma once

#include "planner/scorer_chain.hpp"

namespace trimtab::planner {

/// Whether a node is too good to be kept only for headroom or a minimum.
enum class Dearness {
    fair,
    by_price,    ///< new hosts for the same requests would cost far less
    by_scorers,  ///< it has no price, and the scorers call its type a last resort for them
};

/// For `count` requests of the shape, on a node of the snapshot.
Dearness dearness_of(const Problem& problem, ScorerChain& scorer_chain, std::uint32_t node, std::uint32_t shape,
                     std::int64_t count);

}  // namespace trimtab::planner
