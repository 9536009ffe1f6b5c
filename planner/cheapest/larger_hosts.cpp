#include "planner/cheapest/larger_hosts.hpp"

#include <numeric>

namespace trimtab::planner {
namespace {

constexpr double largest_share = 0.05;
/// A smaller gain is not worth the coarser purchase.
constexpr std::int64_t fewest_hosts_spared = 10;
/// Price lists round each size on its own.
constexpr double same_price = 1 + 1e-3;

Packing times(Packing packing, std::int64_t factor, std::int64_t divisor) {
    for (Portion& portion : packing) portion.count = portion.count / divisor * factor;
    return packing;
}

/// At most how many times a host of the type holds the packing's `divisor`th part.
std::int64_t parts_that_fit(const CoverProblem& cover, std::uint32_t type, const Packing& packing,
                            std::int64_t divisor) {
    std::int64_t parts = max_count;
    boost::container::small_vector<Need, 8> part;
    for (const Portion& portion : packing) {
        const Kind& kind = cover.kinds()[portion.pending];
        const std::int64_t count = portion.count / divisor;
        parts = std::min(parts, cover.room(cover.host(type), {}, portion.pending, kind.count) / count);
        for (const Need& need : kind.needs) {
            auto sum = std::ranges::find(part, need.column, &Need::column);
            if (sum == part.end()) sum = part.insert(sum, {need.column, 0, 0});
            sum->amount += need.amount * count;
        }
    }
    for (const Need& need : part) parts = std::min(parts, cover.host(type).free(need.column) / need.amount);
    return parts;
}

/// Moves as much of the batch as comes out even to full hosts of the type, and returns those.
std::optional<Batch> trade_up(const CoverProblem& cover, Budget& budget, Batch& batch, std::uint32_t type) {
    const Pattern& small = batch.pattern;
    std::int64_t parts = 0;
    for (const Portion& portion : small.packing) parts = std::gcd(parts, portion.count);
    const std::int64_t more_parts = parts_that_fit(cover, type, small.packing, parts);
    if (more_parts <= parts) return std::nullopt;
    const std::int64_t given = more_parts / std::gcd(parts, more_parts);
    const std::int64_t taken = parts / std::gcd(parts, more_parts);
    const double most = small.cost * static_cast<double>(given) / static_cast<double>(taken) * same_price;
    if (batch.count / given * (given - taken) < fewest_hosts_spared || cover.cost(type) > most) return std::nullopt;

    std::vector<Pattern> large{{type, times(small.packing, more_parts, parts)}};
    if (!cover.holds(type, large.front().packing)) return std::nullopt;
    cover.apply_scorers(large);
    if (large.empty() || large.front().cost > most) return std::nullopt;

    Budget freed = budget;
    freed.spend(small.type, -(batch.count / given * given));
    const std::int64_t trades = std::min(batch.count / given, freed.units(type) / taken);
    freed.spend(small.type, (batch.count / given - trades) * given);
    if (trades == 0 || freed.units(type) < trades * taken) return std::nullopt;
    freed.spend(type, trades * taken);
    budget = freed;
    batch.count -= trades * given;
    return Batch{std::move(large.front()), trades * taken};
}

}  // namespace

void prefer_larger_hosts(const CoverProblem& cover, Budget budget, std::vector<Batch>& batches) {
    // A paced queue is bought for in steps, each of which would look small.
    double total = cover.held_value();
    for (const Batch& batch : batches) {
        budget.spend(batch.pattern.type, batch.count);
        total += batch.pattern.cost * static_cast<double>(batch.count);
    }
    std::vector<Batch> larger;
    for (Batch& batch : batches) {
        for (auto type = cover.types().rbegin(); type != cover.types().rend() && cover.cost(*type) > batch.pattern.cost;
             ++type) {
            const double most =
                std::min(largest_share * total, batch.pattern.cost * static_cast<double>(batch.count) * same_price);
            if (cover.cost(*type) > most) continue;
            if (auto traded = trade_up(cover, budget, batch, *type)) larger.push_back(std::move(*traded));
        }
    }
    batches.insert(batches.begin(), larger.begin(), larger.end());
}

}  // namespace trimtab::planner
