#pragma once

#include "ranking.hpp"

namespace trimtab::policies {

/// Finds the best nodes of a pool. There are three ways, which give the same nodes: a scan scores every eligible node,
/// a walk tests the nodes of a ranking from the best down, and a frequent shape has a lane, which needs no tests.
class Candidates {
public:
    /// Must see every call, to learn what has changed.
    void observe(const Nodes& nodes);

    /// Finds the `most` best nodes, or as many as there are, and returns their number.
    std::int64_t find(const Placement& placement, Pool pool, Score score, std::int64_t most);
    /// One of those found. The best has rank 0.
    std::uint32_t at(std::int64_t rank);

private:
    enum class Method : std::uint8_t { scan, walk, lane };

    /// Where one pool of one shape is indexed. A shape always comes with the same score for the same pool.
    struct Lane {
        std::uint8_t ranking = 0;
        std::uint8_t number = 0;
        bool indexed = false;
        std::uint8_t searches = 0;  ///< since `counted_from`, which is a value of `Candidates::searches_`
        std::uint32_t counted_from = 0;
    };

    Lane lane_for(const Placement& placement, Pool pool, Score score);
    void try_to_index(Lane& lane, const Placement& placement, Pool pool, Score score);
    Ranking* ranking_for(const Nodes& nodes, Score score, bool with_free_lane);
    std::int64_t scan(const Placement& placement, Pool pool, Score score, std::int64_t most);
    void forget();

    std::uint64_t generation_ = 0;
    std::uint32_t searches_ = 0;  ///< may wrap
    std::int64_t misses_ = 0;     ///< searches without a lane
    std::vector<Ranking> rankings_;
    std::vector<std::array<Lane, 4>> lanes_;  ///< by shape and pool

    Method found_by_ = Method::scan;
    Lane found_in_;
    std::vector<std::pair<double, std::uint32_t>> scanned_;
    std::vector<std::uint32_t> walked_;
};

}  // namespace trimtab::policies
