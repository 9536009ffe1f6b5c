#include "ranking.hpp"

#include <bit>

namespace trimtab::policies {
namespace {

/// How many of the sorted items are at most `value`. Unlike std::upper_bound, it has no branch to mispredict.
template <class Item>
std::size_t count_up_to(const Item* items, std::size_t size, Item value) {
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
    return static_cast<std::uint8_t>(counts[lane / 8] >> (lane % 8 * 8));
}

/// The largest need that the node has room for.
Amount room_in(const Nodes& nodes, std::uint32_t node, std::uint32_t column) {
    const Amount available = nodes.available(column)[node];
    if (column != column::gpu) return available;
    Amount untouched = 0;
    Amount largest = 0;
    for (const Amount free : nodes.gpus(node)) {
        untouched += static_cast<Amount>(free == one);
        largest = std::max(largest, free);
    }
    return std::min(available, std::max(untouched * one, largest));
}

}  // namespace

Ranking::Ranking(const Nodes& nodes, Score score)
    : score_(score), entries_(nodes.size()), settled_(nodes.size()), blocks_(1), order_{0}, floors_{0} {
    std::vector<Key> sorted;
    for (std::uint32_t node = 0; node < nodes.size(); ++node) {
        if (score.order != Order::least_loaded && nodes.total(column::gpu)[node] == 0) continue;
        settled_[node] = 1;
        sorted.push_back(entries_[node].key = key_of(nodes, node));
    }
    std::ranges::sort(sorted);
    for (const Key key : sorted) {
        if (blocks_.back().size == block_capacity * 3 / 4) {
            floors_.push_back(key);
            order_.push_back(order_.back() + 1);
            blocks_.emplace_back();
        }
        put(static_cast<std::uint32_t>(key), order_.back());
    }
}

void Ranking::catch_up(const Nodes& nodes) {
    for (const std::uint32_t node : touched_) {
        settled_[node] = 1;
        Entry& entry = entries_[node];
        const Key key = key_of(nodes, node);
        const Mask mask = lanes_of(nodes, node);
        if (key != entry.key) {
            move(node, key, mask);
        } else if (mask != entry.mask) {
            tally(blocks_[entry.block], mask, std::exchange(entry.mask, mask));
        }
    }
    touched_.clear();
}

std::uint32_t Ranking::add_lane(const Placement& placement, Pool pool) {
    const std::uint32_t lane = lanes_used_++;
    const Mask bit = Mask{1} << lane;
    if (pool != Pool::all) {
        for (const Need& need : placement.needs()) require(need, bit);
    }
    for (std::uint32_t node = 0; node < entries_.size(); ++node) {
        if (settled_[node] == 0 || !may_join(pool, placement, node)) continue;
        Entry& entry = entries_[node];
        entry.allowed |= bit;
        if (!is_in(pool, placement, node)) continue;
        entry.mask |= bit;
        tally(blocks_[entry.block], bit, 0);
    }
    return lane;
}

std::int64_t Ranking::count(std::uint32_t lane, std::int64_t most) const {
    std::int64_t count = 0;
    for (const std::uint32_t block : order_) {
        count += count_in(blocks_[block].counts, lane);
        if (count >= most) return most;
    }
    return count;
}

std::uint32_t Ranking::at(std::uint32_t lane, std::int64_t rank) {
    auto next = order_.begin();
    for (; rank >= count_in(blocks_[*next].counts, lane); ++next) rank -= count_in(blocks_[*next].counts, lane);
    Block& block = blocks_[*next];
    if (!std::exchange(block.sorted, true)) sort(block);
    for (const std::uint32_t* node = block.nodes.data();; ++node) {
        rank -= static_cast<std::int64_t>(entries_[*node].mask >> lane & 1);
        if (rank < 0) return *node;
    }
}

/// By insertion, since only the few nodes that have moved are out of place.
void Ranking::sort(Block& block) {
    for (std::uint32_t next = 1; next < block.size; ++next) {
        const std::uint32_t node = block.nodes[next];
        const Key key = entries_[node].key;
        std::uint32_t slot = next;
        for (; slot > 0 && key < entries_[block.nodes[slot - 1]].key; --slot) {
            block.nodes[slot] = block.nodes[slot - 1];
            entries_[block.nodes[slot]].slot = slot;
        }
        block.nodes[slot] = node;
        entries_[node].slot = slot;
    }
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
    return count_up_to(floors_.data() + 1, floors_.size() - 1, key);
}

inline void Ranking::put(std::uint32_t node, std::uint32_t block) {
    Entry& entry = entries_[node];
    entry.block = block;
    entry.slot = blocks_[block].size++;
    blocks_[block].nodes[entry.slot] = node;
    blocks_[block].sorted = false;
    tally(blocks_[block], entry.mask, 0);
}

inline void Ranking::take_out(std::uint32_t node) {
    const Entry& entry = entries_[node];
    Block& block = blocks_[entry.block];
    const std::uint32_t last = block.nodes[--block.size];
    block.nodes[entry.slot] = last;
    entries_[last].slot = entry.slot;
    block.sorted = false;
    tally(block, 0, entry.mask);
}

void Ranking::move(std::uint32_t node, Key key, Mask mask) {
    Entry& entry = entries_[node];
    take_out(node);
    if (blocks_[entry.block].size < block_capacity / 4) {
        const std::size_t left = position_of(entry.key);
        if (!merge_with_next(left) && left > 0) merge_with_next(left - 1);
    }
    entry.key = key;
    entry.mask = mask;
    const std::size_t position = position_of(key);
    put(node, order_[position]);
    if (blocks_[entry.block].size == block_capacity) split(position);
}

void Ranking::split(std::size_t position) {
    if (spare_blocks_.empty()) {
        spare_blocks_.push_back(static_cast<std::uint32_t>(blocks_.size()));
        blocks_.emplace_back();
    }
    const std::uint32_t upper = spare_blocks_.back();
    spare_blocks_.pop_back();
    sort(blocks_[order_[position]]);
    const auto nodes = blocks_[order_[position]].nodes;
    const std::span moving = std::span(nodes).last(block_capacity / 2);
    for (const std::uint32_t node : moving) {
        take_out(node);
        put(node, upper);
    }
    const auto next = static_cast<std::ptrdiff_t>(position + 1);
    floors_.insert(floors_.begin() + next, entries_[moving.front()].key);
    order_.insert(order_.begin() + next, upper);
}

/// Only if the result has room to grow, so that it is not soon split again.
bool Ranking::merge_with_next(std::size_t position) {
    const auto next = static_cast<std::ptrdiff_t>(position + 1);
    if (next == std::ssize(order_)) return false;
    Block& emptied = blocks_[order_[next]];
    if (blocks_[order_[position]].size + emptied.size > block_capacity * 3 / 4) return false;
    for (const std::uint32_t node : std::span(emptied.nodes).first(emptied.size)) put(node, order_[position]);
    emptied = {};
    spare_blocks_.push_back(order_[next]);
    floors_.erase(floors_.begin() + next);
    order_.erase(order_.begin() + next);
    return true;
}

}  // namespace trimtab::policies
