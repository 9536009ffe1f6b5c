#include "planner/cheapest/relaxation.hpp"

namespace trimtab::planner {
namespace {

/// A pattern has to beat its price by this share to be worth a column.
constexpr double least_gain = 0.002;
/// Two rounds in a row that each gain less than this share end the search.
constexpr double least_progress = 0.0005;
/// About what a request costs among others, against its cost on a host full of its kind.
constexpr double value_in_a_mix = 0.9;

/// The host on which the kind alone costs least.
std::optional<Pattern> best_pure_host(const CoverProblem& cover, std::uint32_t kind, std::int64_t left) {
    std::optional<Pattern> best;
    for (const std::uint32_t type : cover.types()) {
        if (!cover.justifies(type, kind)) continue;
        const std::int64_t count = cover.room(cover.host(type), {}, kind, left);
        const double each = cover.cost(type) / static_cast<double>(count);
        if (!best || each < best->cost) best = {type, {{kind, count}}, each};
    }
    return best;
}

}  // namespace

Relaxation::Relaxation(const CoverProblem& cover, Packer& packer, std::vector<std::int64_t> left, const Budget& budget,
                       std::vector<double> markups, std::vector<Pattern> known)
    : cover_(cover), packer_(packer), left_(std::move(left)), master_(cover, left_, budget, std::move(markups)) {
    std::vector<Pattern> changed;
    std::erase_if(known, [&](const Pattern& pattern) {
        const auto is_left = [&](const Portion& portion) { return portion.count <= left_[portion.pending]; };
        if (std::ranges::all_of(pattern.packing, is_left)) return false;
        Pattern cut{pattern.type};
        for (const auto& [kind, count] : pattern.packing) {
            if (left_[kind] > 0) cut.packing.push_back({kind, std::min(count, left_[kind])});
        }
        if (cover.holds(cut.type, cut.packing)) changed.push_back(std::move(cut));
        return true;
    });
    for (std::uint32_t kind = 0; kind < left_.size(); ++kind) {
        if (left_[kind] == 0) continue;
        if (auto pure = best_pure_host(cover, kind, left_[kind])) changed.push_back(std::move(*pure));
    }
    cover.apply_scorers(changed);
    master_.add(std::move(known));
    master_.add(std::move(changed));
}

void Relaxation::seed() {
    for (const Kind& kind : cover_.kinds()) smoothed_.push_back(kind.value);
    std::vector<double> to_beat(cover_.type_count());
    for (const std::uint32_t type : cover_.types()) to_beat[type] = cover_.cost(type) * (1 + least_gain);
    add(packer_.search(smoothed_, left_, to_beat, Packer::Effort::quick));
    for (double& value : smoothed_) value *= value_in_a_mix;
}

bool Relaxation::add(std::vector<Pattern> patterns) {
    cover_.apply_scorers(patterns);
    return master_.add(std::move(patterns)) > 0;
}

/// The master's prices swing from round to round. Patterns that are good at their running mean last longer.
bool Relaxation::add_at_smoothed_prices(std::span<const double> to_beat) {
    if (smoothed_.empty()) return false;
    std::ranges::transform(smoothed_, master_.values(), smoothed_.begin(),
                           [](double earlier, double now) { return (earlier + now) / 2; });
    std::vector<Pattern> patterns = packer_.search(smoothed_, left_, to_beat, Packer::Effort::quick);
    std::erase_if(patterns, [&](const Pattern& pattern) {
        double value = 0;
        for (const auto& [kind, count] : pattern.packing) value += master_.values()[kind] * static_cast<double>(count);
        return value <= to_beat[pattern.type];
    });
    return add(std::move(patterns));
}

void Relaxation::improve(int rounds, Packer::Effort effort) {
    master_.solve();
    std::vector<double> to_beat(cover_.type_count());
    for (int round = 0, stalls = 0; round < rounds && stalls < 2 && !packer_.exhausted(); ++round) {
        for (const std::uint32_t type : cover_.types()) to_beat[type] = master_.threshold(type) * (1 + least_gain);
        const auto add_with = [&](Packer::Effort tried) {
            return add(packer_.search(master_.values(), left_, to_beat, tried));
        };
        if (!add_at_smoothed_prices(to_beat) && !add_with(Packer::Effort::quick) &&
            (effort == Packer::Effort::quick || !add_with(effort))) {
            break;
        }
        const double before = master_.objective();
        master_.solve();
        stalls = master_.objective() > before * (1 - least_progress) ? stalls + 1 : 0;
    }
}

}  // namespace trimtab::planner
