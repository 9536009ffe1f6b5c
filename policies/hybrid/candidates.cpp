#include "candidates.hpp"

#include "../common/each_eligible.hpp"

namespace trimtab::policies {
namespace {

// A ranking costs about ten scans to build and a lane two. Scanning several times as often first keeps the cost near
// that of scanning alone when nodes keep joining or shapes never come back.
constexpr std::int64_t scans_per_ranking = 32;
constexpr std::uint8_t scans_per_lane = 6;

// These bound the memory, at about 1 kB a node. Shapes that find no lane are scanned, and after many such scans the
// lanes are reassigned, since the demand may have changed.
constexpr std::size_t max_rankings = 16;
constexpr std::uint32_t max_shapes = 1 << 16;
constexpr std::int64_t scans_before_starting_over = 1 << 16;

}  // namespace

void Candidates::observe(const Nodes& nodes) {
    if (std::exchange(generation_, nodes.generation()) != nodes.generation() || scans_ > scans_before_starting_over) {
        forget();
    }
    for (Ranking& ranking : rankings_) {
        for (const std::uint32_t node : nodes.changed()) ranking.touch(node);
    }
}

std::int64_t Candidates::find(const Placement& placement, Pool pool, Score score, std::int64_t most) {
    found_in_ = lane_for(placement, pool, score);
    if (!found_in_.indexed) return scan(placement, pool, score, most);
    Ranking& ranking = rankings_[found_in_.ranking];
    ranking.catch_up(placement.nodes());
    return ranking.count(found_in_.number, most);
}

std::uint32_t Candidates::at(std::int64_t rank) {
    if (found_in_.indexed) return rankings_[found_in_.ranking].at(found_in_.number, rank);
    if (rank == 0) return std::ranges::min(scanned_).second;
    std::ranges::nth_element(scanned_, scanned_.begin() + rank);
    return scanned_[rank].second;
}

Candidates::Lane Candidates::lane_for(const Placement& placement, Pool pool, Score score) {
    if (placement.shape() >= max_shapes) return {};
    if (placement.shape() >= lanes_.size()) lanes_.resize(placement.shape() + 1);
    Lane& lane = lanes_[placement.shape()][static_cast<std::size_t>(pool)];
    if (lane.indexed) return lane;
    ++scans_;
    if (lane.scans < scans_per_lane) {
        ++lane.scans;
    } else {
        try_to_index(lane, placement, pool, score);
    }
    return lane;
}

void Candidates::try_to_index(Lane& lane, const Placement& placement, Pool pool, Score score) {
    const auto has_lane = [&](const Ranking& ranking) { return ranking.order() == score.order && !ranking.full(); };
    const std::size_t index = std::ranges::find_if(rankings_, has_lane) - rankings_.begin();
    if (index == rankings_.size()) {
        if (index == max_rankings || scans_ < scans_per_ranking * (std::ssize(rankings_) + 1)) return;
        rankings_.emplace_back(placement.nodes(), score);
    }
    rankings_[index].catch_up(placement.nodes());
    lane.ranking = static_cast<std::uint8_t>(index);
    lane.number = static_cast<std::uint8_t>(rankings_[index].add_lane(placement, pool));
    lane.indexed = true;
}

std::int64_t Candidates::scan(const Placement& placement, Pool pool, Score score, std::int64_t most) {
    scanned_.clear();
    std::int64_t unbeatable = 0;
    each_eligible(placement, [&](std::uint32_t node) {
        if (!is_in(pool, placement, node)) return true;
        if (scanned_.emplace_back(score(placement.nodes(), node), node).first == 0) ++unbeatable;
        return unbeatable < most;
    });
    return std::min<std::int64_t>(most, std::ssize(scanned_));
}

void Candidates::forget() {
    rankings_.clear();
    lanes_.clear();
    scans_ = 0;
}

}  // namespace trimtab::policies
