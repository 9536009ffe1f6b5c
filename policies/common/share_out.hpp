// Gives each of many equal requests to the node with the lowest score, without taking them one at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

namespace trimtab::policies {

/// What one node gets: at least `count` requests and at most `most`.
struct Share {
    std::uint32_t node = 0;
    std::uint32_t turn = 0;  ///< the lower wins a tie
    std::int64_t most = 0;
    std::int64_t count = 0;
    std::int64_t split = 0;
};

/// The first count in the share's range for which `holds` fails. It must hold for none after that.
template <class Predicate>
std::int64_t first_failing(const Share& share, Predicate holds) {
    std::int64_t low = share.count;
    std::int64_t high = share.most;
    for (std::int64_t probe = low; low < high; probe = low + (high - low) / 2) {
        if (holds(probe)) {
            low = probe + 1;
        } else {
            high = probe;
        }
    }
    return low;
}

/// Adds `requests` to the shares' counts, reorders the shares, and returns how many requests found no room.
/// `score(node, taken)` is a node's score once it has taken so many, and must not fall as it takes more.
///
/// Think of every place on every node as sorted by score: the first `requests` places win. This is quickselect over
/// those places, with each node's run of them kept as a range, so the work follows the nodes and not the requests.
template <class Score>
std::int64_t share_out(std::span<Share> open, std::int64_t requests, Score score) {
    __extension__ using Sum = __int128;
    Sum room = 0;
    for (const Share& share : open) room += share.most - share.count;
    if (room <= requests) {
        for (Share& share : open) share.count = share.most;
        return requests - static_cast<std::int64_t>(room);
    }

    while (requests > 0) {
        const auto settled = std::ranges::partition(open, [](const Share& share) { return share.count < share.most; });
        open = open.first(open.size() - settled.size());
        Share& pivot = open[open.size() / 2];
        const std::int64_t middle = pivot.count + (pivot.most - pivot.count - 1) / 2;
        const double level = score(pivot.node, middle);
        Sum through_pivot = 0;
        for (Share& share : open) {
            const auto before_pivot = [&](std::int64_t taken) {
                const double own = score(share.node, taken);
                return own < level || (own == level && share.turn < pivot.turn);
            };
            share.split = &share == &pivot ? middle + 1 : first_failing(share, before_pivot);
            through_pivot += share.split - share.count;
        }

        if (through_pivot <= requests) {
            for (Share& share : open) share.count = share.split;
            requests -= static_cast<std::int64_t>(through_pivot);
        } else {
            for (Share& share : open) share.most = share.split;
            pivot.most = middle;
        }
    }
    return 0;
}

}  // namespace trimtab::policies
