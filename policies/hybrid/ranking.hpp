#pragma once

#include "pool.hpp"
#include "score.hpp"

namespace trimtab::policies {

/// The nodes in order of score, for finding the n-th best of a pool without looking at them all.
///
/// The nodes are in a sorted list, cut into small blocks. The order does not depend on the request, so up to 64 pools
/// share it. Each has a lane: a bit on each node, and a count on each block. A search skips blocks by their counts, and
/// a change moves one node from one block to another.
class Ranking {
public:
    static constexpr std::uint32_t lanes = 64;

    Ranking(const Nodes& nodes, Score score);

    Order order() const { return score_.order; }
    bool full() const { return lanes_used_ == lanes; }

    /// Follows the nodes into a generation that continues the last one.
    void carry_over(const Nodes& nodes);
    /// The node has changed. The work is put off until `catch_up`.
    void touch(std::uint32_t node) {
        touched_[touched_count_] = node;
        touched_count_ += std::exchange(clean_[node], 0);
    }
    /// Must come between `touch` and any of the calls below.
    void catch_up(const Nodes& nodes);

    /// For a pool without a lane: puts its `most` best nodes in `found`, in order, and returns how many there are.
    std::int64_t walk(const Placement& placement, Pool pool, std::int64_t most,
                      std::vector<std::uint32_t>& found) const;

    std::uint32_t add_lane(const Placement& placement, Pool pool);
    /// Must come before `count` and `at`, since only a call for the lane's shape tells which new nodes are eligible.
    void enrol_newcomers(std::uint32_t lane, const Placement& placement, Pool pool);
    /// How many nodes are in the lane, up to `most`.
    std::int64_t count(std::uint32_t lane, std::int64_t most) const;
    /// The best has rank 0. There must be such a node.
    std::uint32_t at(std::uint32_t lane, std::int64_t rank) const;

private:
    __extension__ using Key = unsigned __int128;          ///< score, then node
    using Mask = std::uint64_t;                           ///< a bit for each lane
    using Counts = std::array<std::uint64_t, lanes / 8>;  ///< a byte for each lane

    static constexpr std::size_t block_capacity = 32;

    struct Block {
        Counts counts{};
        std::uint32_t size = 0;
        std::array<std::uint32_t, 2 * block_capacity> nodes{};  ///< in order, padded with a node that sorts last
    };

    /// What is known of one node.
    struct Entry {
        Mask allowed = 0;  ///< the lanes that it is in whenever it has room
        Mask mask = 0;     ///< the lanes that it is in
        std::uint32_t block = 0;
    };

    /// What the lanes need of one resource. With at least `amounts[i]` free, a node satisfies `satisfied[i]`.
    struct Steps {
        std::uint32_t column = 0;
        std::vector<Amount> amounts{0};
        std::vector<Mask> satisfied{~Mask{0}};
    };

    void lay_out(std::span<const Key> sorted);
    void enrol(std::uint32_t node, Mask lane, const Placement& placement, Pool pool);
    bool ranks(const Nodes& nodes, std::uint32_t node) const;
    Key key_of(const Nodes& nodes, std::uint32_t node) const;
    Mask lanes_of(const Nodes& nodes, std::uint32_t node) const;
    void require(const Need& need, Mask lane);
    void tally(Block& block, Mask added, Mask removed) const;
    std::size_t position_of(Key key) const;
    Block empty_block() const;
    std::uint32_t* slot_for(Block& block, Key key) const;
    static std::uint32_t* slot_of(Block& block, std::uint32_t node);
    static void shift(const std::uint32_t* from, std::uint32_t* to);
    void put(std::uint32_t node, std::uint32_t block);
    void take_out(std::uint32_t node);
    void move(std::uint32_t node, Key key, Mask mask);
    void split(std::size_t position);
    bool merge_with_next(std::size_t position);

    Score score_;
    std::uint32_t lanes_used_ = 0;
    std::vector<Steps> steps_;

    std::vector<Key> keys_;               ///< by node, and one for the padding
    std::vector<Entry> entries_;          ///< by node
    std::vector<std::uint8_t> clean_;     ///< by node: 0 if it is in `touched_`, or is not ranked at all
    std::vector<std::uint32_t> touched_;  ///< with a spare place, so that `touch` needs no branch
    std::size_t touched_count_ = 0;
    std::vector<std::uint32_t> newcomers_;  ///< nodes that joined after the lanes in `unenrolled_` were last used
    Mask unenrolled_ = 0;

    std::vector<Block> blocks_;
    std::vector<std::uint32_t> spare_blocks_;
    std::vector<std::uint32_t> order_;  ///< the blocks in use
    std::vector<Key> lower_bounds_;     ///< by position in `order_`: the lowest key that each block takes
};

}  // namespace trimtab::policies
