#include "ranking.hpp"

#include <bit>
#include <cstring>

#include "../common/room.hpp"

namespace trimtab::policies {
namespace {

/// How many of the sorted items are at most `value`. Unlike std::upper_bound, it has no branch to mispredict.
template <class Item>
inline std::size_t count_up_to(const Item* items, std::size_t size, Item value) {
    if (size == 0) return 0;
    std::size_t low = 0;
    for (; size > 1; size -= size / 2) low += (size / 2) & -static_cast<std::size_t>(items[low + size / 2] <= value);
    return low + static_cast<std::size_t>(items[low] <= value);
}

/// Each bit of a byte as a byte of its own, so that one addition serves eight counts.
constexpr auto bits_as_bytes = [] {
    std::array<std::uint64_t, 256> table{};
    for (std::size_t byte = 1; byte < table.size(); ++byte) table[byte] = table[byte / 2] << 8 | byte % 2;
    return table;
}();

std::int64_t count_in(std::span<const std::uint64_t> counts, std::uint32_t lane) {
    const std::uint32_t byte = std::endian::native == std::endian::little ? lane : lane ^ 7;
    return std::to_integer<std::int64_t>(std::as_bytes(counts)[byte]);
}

/// Drops the nodes that have left.
void renumber(std::vector<std::uint32_t>& nodes, std::span<const std::uint32_t> new_index) {
    for (std::uint32_t& node : nodes) node = new_index[node];
    std::erase(nodes, no_index);
}

}  // namespace

Ranking::Ranking(const Nodes& nodes, Score score) : score_(score), entries_(nodes.size()), clean_(nodes.size()) {
    std::vector<Key> sorted;
    for (std::uint32_t node = 0; node < nodes.size(); ++node) {
        if (!ranks(nodes, node)) continue;
        clean_[node] = 1;
        sorted.push_back(key_of(nodes, node));
    }
    std::ranges::sort(sorted);
    touched_.resize(nodes.size() + 1);
    lay_out(sorted);
}

void Ranking::carry_over(const Nodes& nodes) {
    const std::vector<Entry> entries = std::exchange(entries_, std::vector<Entry>(nodes.size()));
    const std::vector<std::uint8_t> clean = std::exchange(clean_, std::vector<std::uint8_t>(nodes.size()));
    std::vector<std::uint32_t> new_index(entries.size(), no_index);
    std::vector<Key> sorted;
    sorted.reserve(nodes.size());
    for (std::uint32_t node = 0; node < nodes.size(); ++node) {
        if (const std::uint32_t previous = nodes.previous_index(node); previous != no_index) {
            new_index[previous] = node;
            entries_[node] = entries[previous];
            clean_[node] = clean[previous];
        } else if (ranks(nodes, node)) {
            clean_[node] = 1;
            sorted.push_back(key_of(nodes, node));
        }
    }

    touched_.resize(touched_count_);
    renumber(touched_, new_index);
    touched_count_ = touched_.size();
    touched_.resize(nodes.size() + 1);
    renumber(newcomers_, new_index);
    for (const Key key : sorted) newcomers_.push_back(static_cast<std::uint32_t>(key));
    if (!sorted.empty()) unenrolled_ = full() ? ~Mask{0} : (Mask{1} << lanes_used_) - 1;

    // The nodes that stay keep their order, since old and new indices both follow the ids.
    std::ranges::sort(sorted);
    const std::ptrdiff_t joined = std::ssize(sorted);
    for (const std::uint32_t block : order_) {
        for (const std::uint32_t node : std::span(blocks_[block].nodes).first(blocks_[block].size)) {
            if (new_index[node] != no_index) sorted.push_back(keys_[node] - node + new_index[node]);
        }
    }
    std::ranges::inplace_merge(sorted, sorted.begin() + joined);
    lay_out(sorted);
}

/// Makes the blocks anew, with room to grow.
void Ranking::lay_out(std::span<const Key> sorted) {
    keys_.resize(entries_.size() + 1);
    keys_.back() = ~Key{0};
    blocks_ = {empty_block()};
    spare_blocks_.clear();
    order_ = {0};
    lower_bounds_ = {0};
    for (const Key key : sorted) {
        if (blocks_.back().size == block_capacity * 3 / 4) {
            lower_bounds_.push_back(key);
            order_.push_back(order_.back() + 1);
            blocks_.push_back(empty_block());
        }
        const auto node = static_cast<std::uint32_t>(key);
        Block& block = blocks_.back();
        block.nodes[block.size++] = node;
        keys_[node] = key;
        entries_[node].block = order_.back();
        tally(block, entries_[node].mask, 0);
    }
}

void Ranking::catch_up(const Nodes& nodes) {
    for (const std::uint32_t node : std::span(touched_).first(std::exchange(touched_count_, 0))) {
        clean_[node] = 1;
        Entry& entry = entries_[node];
        const Key key = key_of(nodes, node);
        const Mask mask = lanes_of(nodes, node);
        if (key != keys_[node]) {
            move(node, key, mask);
        } else if (mask != entry.mask) {
            tally(blocks_[entry.block], mask, std::exchange(entry.mask, mask));
        }
    }
}

std::uint32_t Ranking::add_lane(const Placement& placement, Pool pool) {
    const std::uint32_t lane = lanes_used_++;
    const Mask bit = Mask{1} << lane;
    if (pool != Pool::all) {
        for (const Need& need : placement.needs()) require(need, bit);
    }
    for (std::uint32_t node = 0; node < clean_.size(); ++node) {
        if (clean_[node] != 0) enrol(node, bit, placement, pool);
    }
    return lane;
}

void Ranking::enrol_newcomers(std::uint32_t lane, const Placement& placement, Pool pool) {
    const Mask bit = Mask{1} << lane;
    if ((unenrolled_ & bit) == 0) return;
    for (const std::uint32_t node : newcomers_) enrol(node, bit, placement, pool);
    unenrolled_ &= ~bit;
    if (unenrolled_ == 0) newcomers_.clear();
}

inline void Ranking::enrol(std::uint32_t node, Mask lane, const Placement& placement, Pool pool) {
    Entry& entry = entries_[node];
    if ((entry.allowed & lane) != 0 || !may_join(pool, placement, node)) return;
    entry.allowed |= lane;
    if (!is_in(pool, placement, node)) return;
    entry.mask |= lane;
    tally(blocks_[entry.block], lane, 0);
}

std::int64_t Ranking::walk(const Placement& placement, Pool pool, std::int64_t most,
                           std::vector<std::uint32_t>& found) const {
    const PoolFilter filter(pool, placement);
    found.resize(entries_.size());
    std::int64_t count = 0;
    for (const std::uint32_t block : order_) {
        count += filter.copy(std::span(blocks_[block].nodes).first(blocks_[block].size), found.data() + count);
        if (count >= most) return most;
    }
    return count;
}

std::int64_t Ranking::count(std::uint32_t lane, std::int64_t most) const {
    std::int64_t count = 0;
    for (const std::uint32_t block : order_) {
        count += count_in(blocks_[block].counts, lane);
        if (count >= most) return most;
    }
    return count;
}

std::uint32_t Ranking::at(std::uint32_t lane, std::int64_t rank) const {
    auto next = order_.begin();
    for (; rank >= count_in(blocks_[*next].counts, lane); ++next) rank -= count_in(blocks_[*next].counts, lane);
    for (const std::uint32_t* node = blocks_[*next].nodes.data();; ++node) {
        rank -= static_cast<std::int64_t>(entries_[*node].mask >> lane & 1);
        if (rank < 0) return *node;
    }
}

inline bool Ranking::ranks(const Nodes& nodes, std::uint32_t node) const {
    return score_.order == Order::least_loaded || nodes.total(column::gpu)[node] > 0;
}

/// Doubles that are not negative sort as their bits do.
inline Ranking::Key Ranking::key_of(const Nodes& nodes, std::uint32_t node) const {
    return Key{std::bit_cast<std::uint64_t>(score_(nodes, node))} << 64 | node;
}

inline Ranking::Mask Ranking::lanes_of(const Nodes& nodes, std::uint32_t node) const {
    Mask mask = entries_[node].allowed;
    for (const Steps& steps : steps_) {
        const Amount room = room_in(nodes, node, steps.column);
        mask &= steps.satisfied[count_up_to(steps.amounts.data() + 1, steps.amounts.size() - 1, room)];
    }
    return mask;
}

void Ranking::require(const Need& need, Mask lane) {
    const auto known = std::ranges::find(steps_, need.column, &Steps::column);
    Steps& steps = known != steps_.end() ? *known : steps_.emplace_back(Steps{need.column});
    const auto step = std::ranges::lower_bound(steps.amounts, need.amount) - steps.amounts.begin();
    if (step == std::ssize(steps.amounts) || steps.amounts[step] != need.amount) {
        steps.amounts.insert(steps.amounts.begin() + step, need.amount);
        steps.satisfied.insert(steps.satisfied.begin() + step, Mask{steps.satisfied[step - 1]});
    }
    for (Mask& satisfied : std::span(steps.satisfied).first(step)) satisfied &= ~lane;
}

inline void Ranking::tally(Block& block, Mask added, Mask removed) const {
    for (std::uint64_t& counts : std::span(block.counts).first((lanes_used_ + 7) / 8)) {
        counts += bits_as_bytes[added & 0xff] - bits_as_bytes[removed & 0xff];
        added >>= 8;
        removed >>= 8;
    }
}

inline std::size_t Ranking::position_of(Key key) const {
    return count_up_to(lower_bounds_.data() + 1, lower_bounds_.size() - 1, key);
}

Ranking::Block Ranking::empty_block() const {
    Block block;
    block.nodes.fill(static_cast<std::uint32_t>(clean_.size()));
    return block;
}

/// Where a new key belongs. Two rounds of loads that do not wait for each other beat the five of a binary search.
inline std::uint32_t* Ranking::slot_for(Block& block, Key key) const {
    constexpr std::size_t group = 8;
    std::size_t groups = 0;
    for (std::size_t last = group - 1; last < block_capacity - 1; last += group) {
        groups += static_cast<std::size_t>(keys_[block.nodes[last]] < key);
    }
    std::uint32_t* const first = block.nodes.data() + groups * group;
    std::size_t before = 0;
    for (std::size_t slot = 0; slot < group - 1; ++slot) before += static_cast<std::size_t>(keys_[first[slot]] < key);
    return first + before;
}

/// Where the node is. Without an early exit, the loop becomes a few vector instructions.
inline std::uint32_t* Ranking::slot_of(Block& block, std::uint32_t node) {
    std::uint32_t found = 0;
    for (std::uint32_t slot = 0; slot < block_capacity; ++slot) {
        found |= slot & -static_cast<std::uint32_t>(block.nodes[slot] == node);
    }
    return block.nodes.data() + found;
}

inline void Ranking::put(std::uint32_t node, std::uint32_t block) {
    Entry& entry = entries_[node];
    entry.block = block;
    std::uint32_t* const slot = slot_for(blocks_[block], keys_[node]);
    shift(slot, slot + 1);
    *slot = node;
    ++blocks_[block].size;
    tally(blocks_[block], entry.mask, 0);
}

inline void Ranking::take_out(std::uint32_t node) {
    const Entry& entry = entries_[node];
    Block& block = blocks_[entry.block];
    std::uint32_t* const slot = slot_of(block, node);
    shift(slot + 1, slot);
    --block.size;
    tally(block, 0, entry.mask);
}

/// Always the same length, padding included, which is quicker than working out how much has to move.
inline void Ranking::shift(const std::uint32_t* from, std::uint32_t* to) {
    std::array<std::uint32_t, block_capacity> moving{};
    std::memcpy(moving.data(), from, sizeof moving);
    std::memcpy(to, moving.data(), sizeof moving);
}

void Ranking::move(std::uint32_t node, Key key, Mask mask) {
    Entry& entry = entries_[node];
    take_out(node);
    if (blocks_[entry.block].size < block_capacity / 4) {
        const std::size_t left = position_of(keys_[node]);
        if (!merge_with_next(left) && left > 0) merge_with_next(left - 1);
    }
    keys_[node] = key;
    entry.mask = mask;
    const std::size_t position = position_of(key);
    put(node, order_[position]);
    if (blocks_[entry.block].size == block_capacity) split(position);
}

void Ranking::split(std::size_t position) {
    if (spare_blocks_.empty()) {
        spare_blocks_.push_back(static_cast<std::uint32_t>(blocks_.size()));
        blocks_.push_back(empty_block());
    }
    const std::uint32_t upper = spare_blocks_.back();
    spare_blocks_.pop_back();
    const auto nodes = blocks_[order_[position]].nodes;
    const std::span moving = std::span(nodes).subspan(block_capacity / 2, block_capacity / 2);
    for (const std::uint32_t node : moving) {
        take_out(node);
        put(node, upper);
    }
    const auto next = static_cast<std::ptrdiff_t>(position + 1);
    lower_bounds_.insert(lower_bounds_.begin() + next, keys_[moving.front()]);
    order_.insert(order_.begin() + next, upper);
}

/// Only if the result has room to grow, so that it is not soon split again.
bool Ranking::merge_with_next(std::size_t position) {
    const auto next = static_cast<std::ptrdiff_t>(position + 1);
    if (next == std::ssize(order_)) return false;
    Block& emptied = blocks_[order_[next]];
    if (blocks_[order_[position]].size + emptied.size > block_capacity * 3 / 4) return false;
    for (const std::uint32_t node : std::span(emptied.nodes).first(emptied.size)) put(node, order_[position]);
    emptied = empty_block();
    spare_blocks_.push_back(order_[next]);
    lower_bounds_.erase(lower_bounds_.begin() + next);
    order_.erase(order_.begin() + next);
    return true;
}

}  // namespace trimtab::policies
