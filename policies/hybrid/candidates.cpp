#include "candidates.hpp"

#include <numeric>

#include "../common/each_eligible.hpp"

namespace trimtab::policies {
namespace {

// A ranking costs about ten scans to build. Scanning several times as often first keeps the cost near that of scanning
// alone when generations are short.
constexpr std::int64_t misses_per_ranking = 32;

// A lane saves its shape a walk, whose cost grows with the nodes, but its upkeep slows every decision a little. It pays
// if the shape is searched for this often within twice as many searches as there are nodes.
constexpr std::uint8_t searches_per_lane = 8;

// Scoring a node costs about as much as walking past this many.
constexpr std::uint32_t steps_per_score = 8;

// These bound the memory, at about 1 kB a node. After many misses the lanes are reassigned, since the demand may have
// changed.
constexpr std::size_t max_rankings = 16;
constexpr std::uint32_t max_shapes = 1 << 16;
constexpr std::int64_t misses_before_starting_over = 1 << 16;

bool few_are_eligible(const Placement& placement) {
    const auto eligible = placement.eligible();
    return std::accumulate(eligible.begin(), eligible.end(), std::uint32_t{0}) < eligible.size() / steps_per_score;
}

}  // namespace

void Candidates::observe(const Nodes& nodes) {
    if (misses_ > misses_before_starting_over) forget();
    if (const std::uint64_t before = std::exchange(generation_, nodes.generation()); before != generation_) {
        if (!nodes.continues(before)) forget();
        for (Ranking& ranking : rankings_) ranking.carry_over(nodes);
    }
    for (Ranking& ranking : rankings_) {
        for (const std::uint32_t node : nodes.changed()) ranking.touch(node);
    }
}

std::int64_t Candidates::find(const Placement& placement, Pool pool, Score score, std::int64_t most) {
    ++searches_;
    found_in_ = lane_for(placement, pool, score);
    if (found_in_.indexed) {
        found_by_ = Method::lane;
        Ranking& ranking = rankings_[found_in_.ranking];
        ranking.catch_up(placement.nodes());
        ranking.enrol_newcomers(found_in_.number, placement, pool);
        return ranking.count(found_in_.number, most);
    }
    ++misses_;
    const Ranking* ranking = few_are_eligible(placement) ? nullptr : ranking_for(placement.nodes(), score, false);
    found_by_ = ranking != nullptr ? Method::walk : Method::scan;
    return ranking != nullptr ? ranking->walk(placement, pool, most, walked_) : scan(placement, pool, score, most);
}

std::uint32_t Candidates::at(std::int64_t rank) {
    if (found_by_ == Method::lane) return rankings_[found_in_.ranking].at(found_in_.number, rank);
    if (found_by_ == Method::walk) return walked_[rank];
    if (rank == 0) return std::ranges::min(scanned_).second;
    std::ranges::nth_element(scanned_, scanned_.begin() + rank);
    return scanned_[rank].second;
}

Candidates::Lane Candidates::lane_for(const Placement& placement, Pool pool, Score score) {
    if (placement.shape() >= max_shapes || misses_ < misses_per_ranking) return {};
    if (placement.shape() >= lanes_.size()) lanes_.resize(placement.shape() + 1);
    Lane& lane = lanes_[placement.shape()][static_cast<std::size_t>(pool)];
    if (lane.indexed) return lane;
    if (searches_ - lane.counted_from > 2 * placement.nodes().size()) lane = {.counted_from = searches_};
    if (lane.searches < searches_per_lane) ++lane.searches;
    if (lane.searches == searches_per_lane) try_to_index(lane, placement, pool, score);
    return lane;
}

void Candidates::try_to_index(Lane& lane, const Placement& placement, Pool pool, Score score) {
    Ranking* const ranking = ranking_for(placement.nodes(), score, true);
    if (ranking == nullptr) return;
    lane.ranking = static_cast<std::uint8_t>(ranking - rankings_.data());
    lane.number = static_cast<std::uint8_t>(ranking->add_lane(placement, pool));
    lane.indexed = true;
}

/// Up to date, or null if there is none and it is too soon to build one.
Ranking* Candidates::ranking_for(const Nodes& nodes, Score score, bool with_free_lane) {
    const auto serves = [&](const Ranking& each) {
        return each.order() == score.order && !(with_free_lane && each.full());
    };
    if (const auto found = std::ranges::find_if(rankings_, serves); found != rankings_.end()) {
        found->catch_up(nodes);
        return &*found;
    }
    if (with_free_lane && rankings_.size() >= max_rankings) return nullptr;
    if (misses_ < misses_per_ranking * (std::ssize(rankings_) + 1)) return nullptr;
    return &rankings_.emplace_back(nodes, score);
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
    misses_ = 0;
}

}  // namespace trimtab::policies
