#include "planner/cheapest/expected_waste.hpp"

#include <random>

namespace trimtab::planner {
namespace {

constexpr int samples = 12;
/// Requests so small that a host takes hundreds are drawn many at a time.
constexpr std::int64_t max_draws_per_kind = 16;

/// What one host comes to hold when requests arrive in proportion to their numbers.
double random_filling(const CoverProblem& cover, std::uint32_t type, std::span<const double> values,
                      std::minstd_rand& random) {
    struct Waiting {
        std::uint32_t kind;
        std::int64_t most;
        std::int64_t at_a_time;
        double odds;
    };
    Bin bin = cover.host(type);
    std::vector<Waiting> waiting;
    double all_odds = 0;
    for (std::uint32_t index = 0; index < cover.kinds().size(); ++index) {
        const Kind& kind = cover.kinds()[index];
        if (!cover.may_hold(type, index)) continue;
        const std::int64_t most = bin.room(kind.needs, std::min(kind.count, kind.per_host));
        const std::int64_t at_a_time = 1 + most / max_draws_per_kind;
        waiting.push_back({index, most, at_a_time, static_cast<double>(kind.count) / static_cast<double>(at_a_time)});
        all_odds += waiting.back().odds;
    }

    double value = 0;
    while (!waiting.empty()) {
        double draw = all_odds * static_cast<double>(random()) / std::minstd_rand::max();
        auto next = waiting.begin();
        while (next + 1 != waiting.end() && (draw -= next->odds) > 0) ++next;
        const auto needs = cover.kinds()[next->kind].needs;
        const std::int64_t count = bin.room(needs, std::min(next->most, next->at_a_time));
        bin.take(needs, count);
        value += values[next->kind] * static_cast<double>(count);
        next->most -= count;
        if (count > 0) continue;
        std::erase_if(waiting, [&](const Waiting& other) {
            const bool done = other.most == 0 || cover.room(bin, {}, other.kind, 1) == 0;
            if (done) all_odds -= other.odds;
            return done;
        });
    }
    return value;
}

}  // namespace

std::vector<double> expected_waste(const CoverProblem& cover, std::span<const double> values) {
    std::vector<double> wasted(cover.type_count());
    for (const std::uint32_t type : cover.types()) {
        // Every type meets the same draws, so that chance does not favour one of two that are alike.
        std::minstd_rand random(1);
        double value = 0;
        for (int sample = 0; sample < samples; ++sample) value += random_filling(cover, type, values, random);
        wasted[type] = std::clamp(1 - value / samples / cover.cost(type), 0.0, 1.0);
    }
    return wasted;
}

}  // namespace trimtab::planner
