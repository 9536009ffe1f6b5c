#pragma once

#include "ranking.hpp"

namespace trimtab::policies {

/// Finds the best nodes of a pool: by a scan at first, and from a ranking once a shape has been asked for often enough
/// to pay for one. Both give the same nodes.
class Candidates {
public:
    /// Must see every call, to learn what has changed.
    void observe(const Nodes& nodes);

    /// Finds the `most` best nodes, or as many as there are, and returns their number.
    std::int64_t find(const Placement& placement, Pool pool, Score score, std::int64_t most);
    /// One of those found. The best has rank 0.
    std::uint32_t at(std::int64_t rank);

private:
    /// Where one pool of one shape is indexed. A shape always comes with the same score for the same pool.
    struct Lane {
        std::uint8_t ranking = 0;
        std::uint8_t number = 0;
        std::uint8_t scans = 0;
        bool indexed = false;
    };

    Lane lane_for(const Placement& placement, Pool pool, Score score);
    void try_to_index(Lane& lane, const Placement& placement, Pool pool, Score score);
    std::int64_t scan(const Placement& placement, Pool pool, Score score, std::int64_t most);
    void forget();

    std::uint64_t generation_ = 0;
    std::int64_t scans_ = 0;
    std::vector<Ranking> rankings_;
    std::vector<std::array<Lane, 4>> lanes_;  ///< by shape and pool

    Lane found_in_;
    std::vector<std::pair<double, std::uint32_t>> scanned_;
};

}  // namespace trimtab::policies
