#include "planner/cheapest/packer.hpp"

#include <numeric>

namespace trimtab::planner {
namespace {

constexpr int weighing_rounds = 6;
/// Counts of one kind that are tried on a host, spread evenly up to the most that fit.
constexpr std::int64_t counts_tried = 6;
constexpr int max_discrepancies = 3;
constexpr std::size_t patterns_per_type = 8;
constexpr int patterns_per_leader = 2;
constexpr std::int64_t quick_steps_per_type = 1000;
/// Shared among the types that could still hold a good pattern.
constexpr std::int64_t thorough_steps = 4000;
constexpr std::int64_t steps_per_problem = 600'000;

}  // namespace

Packer::Packer(const CoverProblem& cover) : cover_(cover) {
    for (const Kind& kind : cover.kinds()) {
        for (const Need& need : kind.needs) {
            if (std::ranges::find(columns_, need.column) == columns_.end()) columns_.push_back(need.column);
        }
    }
}

bool Packer::exhausted() const {
    return steps_ >= steps_per_problem;
}

Packer::Geometry& Packer::geometry(std::uint32_t type) {
    const auto [found, added] = geometries_.try_emplace(type);
    Geometry& geometry = found->second;
    if (!added) return geometry;
    geometry.weights.assign(columns_.size(), 1);
    geometry.shares.resize(cover_.kinds().size() * columns_.size());
    for (std::uint32_t kind = 0; kind < cover_.kinds().size(); ++kind) {
        if (!cover_.may_hold(type, kind)) continue;
        for (const Need& need : cover_.kinds()[kind].needs) {
            const auto dimension = std::ranges::find(columns_, need.column) - columns_.begin();
            geometry.shares[kind * columns_.size() + dimension] =
                to_units(need.amount) / to_units(cover_.host(type).free(need.column));
        }
    }
    return geometry;
}

/// Sizes the pieces by these weights, scaled so that the host has size 1, and gives the highest density.
double Packer::measure(const Geometry& geometry, std::span<const double> weights) {
    const double total = std::reduce(weights.begin(), weights.end());
    double densest = 0;
    const double scale = 1 / total;
    for (Piece& piece : pieces_) {
        const double* shares = geometry.shares.data() + piece.kind * weights.size();
        piece.size = std::max(std::inner_product(weights.begin(), weights.end(), shares, 0.0) * scale, 1e-15);
        piece.density = piece.value / piece.size;
        densest = std::max(densest, piece.density);
    }
    return densest;
}

/// Folds the resources into one size. Under any weights no packing is worth more than the densest piece filling the
/// host, so the weights move towards the resource that this piece uses most, which lowers that bound.
double Packer::weigh(std::uint32_t type, double to_beat) {
    Geometry& shape = geometry(type);
    boost::container::small_vector<double, 8> weights(shape.weights.begin(), shape.weights.end());
    double bound = std::numeric_limits<double>::infinity();
    for (int round = 0; round < weighing_rounds; ++round) {
        const double densest = measure(shape, {weights.data(), weights.size()});
        steps_ += std::ssize(pieces_) / 2;
        if (densest < bound) {
            bound = densest;
            shape.weights.assign(weights.begin(), weights.end());
        }
        if (bound <= to_beat) return bound;
        const Piece& piece = *std::ranges::find(pieces_, densest, &Piece::density);
        const double total = std::reduce(weights.begin(), weights.end());
        for (std::size_t dimension = 0; dimension < weights.size(); ++dimension) {
            const double excess = shape.shares[piece.kind * weights.size() + dimension] / piece.size - 1;
            weights[dimension] =
                std::max(weights[dimension] / total * (1 + std::min(excess, 2.0) / (round + 1.5)), 1e-3);
        }
    }
    return bound;
}

void Packer::cut_pieces(std::uint32_t type, std::span<const double> values, std::span<const std::int64_t> left) {
    pieces_.clear();
    for (std::uint32_t kind = 0; kind < values.size(); ++kind) {
        if (left[kind] > 0 && values[kind] > 0 && cover_.may_hold(type, kind))
            pieces_.push_back({kind, left[kind], values[kind]});
    }
}

std::vector<Pattern> Packer::search(std::span<const double> values, std::span<const std::int64_t> left,
                                    std::span<const double> to_beat, Effort effort) {
    std::vector<std::pair<double, std::uint32_t>> promising;
    for (const std::uint32_t type : cover_.types()) {
        cut_pieces(type, values, left);
        const double bound = pieces_.empty() ? 0 : weigh(type, to_beat[type]);
        if (bound > to_beat[type]) promising.emplace_back(to_beat[type] / bound, type);
    }
    std::ranges::sort(promising);

    std::vector<Pattern> found;
    const std::int64_t steps = effort == Effort::quick
                                   ? quick_steps_per_type
                                   : thorough_steps / std::max<std::int64_t>(std::ssize(promising), 1);
    if (effort == Effort::thorough && steps < 2 * quick_steps_per_type) return found;
    times_led_.assign(values.size(), 0);
    for (const auto& [price_per_value, type] : promising) {
        cut_pieces(type, values, left);
        measure(geometry(type), geometry(type).weights);
        std::ranges::sort(pieces_, std::greater{},
                          [](const Piece& piece) { return std::pair(piece.density, ~piece.kind); });
        search(type, to_beat[type], steps, found);
    }
    return found;
}

/// Limited discrepancy search: a discrepancy is a step away from the greedy choice. Tries every leading kind greedily
/// first, and allows more discrepancies only where that finds nothing.
void Packer::search(std::uint32_t type, double to_beat, std::int64_t steps, std::vector<Pattern>& found) {
    last_step_ = steps_ + steps;
    const std::size_t before = found.size();
    const Bin& host = cover_.host(type);
    for (int discrepancies = 0; discrepancies <= max_discrepancies && found.size() == before; ++discrepancies) {
        for (Piece& first : pieces_) {
            if (steps_ >= last_step_ || found.size() == before + patterns_per_type) return;
            if (times_led_[first.kind] >= patterns_per_leader || !cover_.justifies(type, first.kind)) continue;
            if (first.value + pieces_.front().density * (1 - first.size) <= to_beat) continue;
            best_.clear();
            best_value_ = to_beat;
            const std::int64_t most = std::exchange(first.most, 0);
            branch(host, 0, 1, first, cover_.room(host, {}, first.kind, most), 0, discrepancies);
            first.most = most;
            if (best_.empty()) continue;
            ++times_led_[first.kind];
            found.push_back({type, best_});
        }
    }
}

/// Adds as many of the piece as fit and, as a discrepancy, fewer.
void Packer::branch(const Bin& bin, double value, double space, const Piece& piece, std::int64_t fitting,
                    std::size_t next, int discrepancies) {
    const std::int64_t stride = (fitting + counts_tried - 1) / counts_tried;
    for (std::int64_t count = fitting; count > 0 && steps_ < last_step_; count -= stride) {
        const auto copies = static_cast<double>(count);
        const double new_value = value + piece.value * copies;
        const double new_space = space - piece.size * copies;
        const double density = next < pieces_.size() ? pieces_[next].density : 0;
        if (new_value + density * new_space > best_value_) {
            Bin fuller = bin;
            fuller.take(cover_.kinds()[piece.kind].needs, count);
            steps_ += 4;
            packing_.push_back({piece.kind, count});
            extend(fuller, new_value, new_space, next, count == fitting ? discrepancies : discrepancies - 1);
            packing_.pop_back();
        }
        if (discrepancies == 0) break;
    }
}

/// Goes on with the densest piece that fits and, as a discrepancy, with any later one.
void Packer::extend(const Bin& bin, double value, double space, std::size_t from, int discrepancies) {
    bool first = true;
    for (std::size_t index = from; index < pieces_.size() && steps_ < last_step_; ++index) {
        const Piece& piece = pieces_[index];
        if (value + piece.density * space <= best_value_) break;
        if (piece.size > space + 1e-9) continue;
        ++steps_;
        const std::int64_t fitting = cover_.room(bin, packing_, piece.kind, piece.most);
        if (fitting == 0) continue;
        branch(bin, value, space, piece, fitting, index + 1, first ? discrepancies : discrepancies - 1);
        if (discrepancies == 0) break;
        first = false;
    }
    if (value > best_value_) {
        best_value_ = value * (1 + 1e-9);
        best_ = packing_;
    }
}

}  // namespace trimtab::planner
