#include "device_worth.hpp"

#include <cmath>
#include <numeric>

namespace trimtab::policies {
namespace {

constexpr double rarest_size = 1e-3;  ///< as a part of all shares; no gap is kept for anything rarer
constexpr int pricing_rounds = 600;
constexpr double first_step = 0.1;
constexpr double trust_in_prices = 0.8;  ///< the rest goes by size, since the mix is only an estimate
constexpr double half_used_penalty = 0.06;
constexpr double even_chance = 0.2;  ///< a gap that this part of the shares fit is filled in time as often as not

struct Share {
    std::size_t size = 0;
    double frequency = 0;
    double price = 0;
};

double part_of_device(std::size_t size) {
    return static_cast<double>(size) / device_steps;
}

/// The dearest set of shares that fits each amount of room: an unbounded knapsack.
struct Knapsack {
    explicit Knapsack(const std::vector<Share>& shares) {
        for (const Share& share : shares) {
            for (std::size_t room = share.size; room <= device_steps; ++room) {
                const double with_share = price[room - share.size] + share.price;
                if (with_share <= price[room]) continue;
                price[room] = with_share;
                last_size[room] = share.size;
            }
        }
    }

    /// How many of each size fill a whole device.
    BySize of_whole_device() const {
        BySize counts{};
        for (std::size_t room = device_steps; last_size[room] > 0; room -= last_size[room]) ++counts[last_size[room]];
        return counts;
    }

    BySize price{};
    std::array<std::size_t, device_steps + 1> last_size{};
};

/// Prices each share at the part of a device that one more of it would cost a perfect packer: 0.8 costs a whole device
/// if nothing fits beside it, and 0.2 is free if there are gaps to spare. These are the duals of the bin-packing LP:
/// the prices that make the mix dearest while no device holds more than 1. Subgradient ascent gets near enough.
std::vector<Share> with_dual_prices(std::vector<Share> shares) {
    std::vector<Share> best = shares;
    double best_mean = 0;
    for (int round = 1; round <= pricing_rounds; ++round) {
        const Knapsack knapsack(shares);
        double mean = 0;
        for (Share& share : shares) {
            share.price /= knapsack.price.back();
            mean += share.frequency * share.price;
        }
        if (mean > best_mean) {
            best_mean = mean;
            best = shares;
        }
        const BySize held = knapsack.of_whole_device();
        const double step = first_step / std::sqrt(round);
        for (Share& share : shares) {
            const double shortfall = share.frequency / mean - held[share.size];
            share.price = std::max(share.price + step * part_of_device(share.size) * shortfall, 0.0);
        }
    }
    return best;
}

std::vector<Share> common_shares(const BySize& requests) {
    const double total = std::accumulate(requests.begin(), requests.end(), 0.0);
    std::vector<Share> shares;
    for (std::size_t size = 1; size < device_steps; ++size) {
        if (requests[size] > rarest_size * total)
            shares.push_back({size, requests[size] / total, part_of_device(size)});
    }
    return shares;
}

}  // namespace

GapUses gap_uses(const BySize& requests) {
    std::vector<Share> shares = common_shares(requests);
    if (!shares.empty()) shares = with_dual_prices(std::move(shares));
    for (Share& share : shares) share.price = std::lerp(part_of_device(share.size), share.price, trust_in_prices);

    const Knapsack knapsack(shares);
    GapUses uses;
    for (const Share& share : shares) uses.fitting[share.size] = share.frequency;
    for (std::size_t size = 1; size < device_steps; ++size) {
        uses.filling[size] = knapsack.price[size] / std::max(1.0, knapsack.price.back());
        uses.fitting[size] += uses.fitting[size - 1];
    }
    return uses;
}

BySize device_worth(const GapUses& uses, double overload) {
    BySize worth{};
    for (std::size_t size = 1; size < device_steps; ++size) {
        // Where work comes and goes, a gap is of use only if a share arrives for it before its neighbours leave.
        const double in_time = uses.fitting[size] / (uses.fitting[size] + even_chance);
        // A gap is worth its best filling only if that arrives, so finishing a device beats starting another.
        const double free = part_of_device(size);
        worth[size] =
            std::lerp(1.0, in_time, overload) * uses.filling[size] - half_used_penalty * std::sqrt(free * (1 - free));
    }
    worth.back() = 1;
    return worth;
}

}  // namespace trimtab::policies
