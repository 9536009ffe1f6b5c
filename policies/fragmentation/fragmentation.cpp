// Puts each request where it destroys the least GPU capacity for the work that is likely to follow.
// demand_mix.hpp learns what that work is, node_valuation.hpp prices a node by it, and this file chooses.
#include <cmath>
#include <map>

#include "../common/room.hpp"
#include "node_valuation.hpp"

namespace trimtab::policies {
namespace {

constexpr std::int64_t most_calls_between_prices = 256;
constexpr std::int64_t batches_per_node = 8;

/// Lower is better. Where no GPU work is at stake, it comes down to best fit.
struct Rank {
    double loss = 0;
    bool has_gpus = false;
    Amount free_gpu = 0;
    bool not_preferred = false;
    double free_part = 0;
    std::uint32_t node = no_index;

    auto operator<=>(const Rank&) const = default;
};

/// Losses that differ only by rounding are ties.
double rounded(double loss) {
    return std::rint(loss * 1e9);
}

Rank rank_of(const Placement& placement, std::uint32_t node, double loss) {
    const Nodes nodes = placement.nodes();
    double free_part = 0;
    for (const Need& need : placement.needs()) {
        free_part += to_units(nodes.available(need.column)[node]) / to_units(nodes.total(need.column)[node]);
    }
    return {.loss = rounded(loss),
            .has_gpus = !nodes.gpus(node).empty(),
            .free_gpu = nodes.available(column::gpu)[node],
            .not_preferred = node != placement.preferred(),
            .free_part = free_part,
            .node = node};
}

class Fragmentation : public Policy {
public:
    static std::vector<Setting> settings() {
        return {{"half_life", Setting::Type::integer, 5000,
                 "A request for GPUs counts half as much in the demand mix after this many more", 1}};
    }

    explicit Fragmentation(const Context& context)
        : mix_(static_cast<double>(context.settings["half_life"].integer())) {}

    void place(Placement& placement) override {
        refresh(placement);
        const bool placed = placement.count() == 1 ? place_one(placement) : place_many(placement);
        if (!placed && !placement.hypothetical()) placement.queue_on(nearest_to_fitting(placement));
    }

private:
    /// Some requests on one node, ranked by the loss for each.
    struct Batch {
        Rank rank;
        std::int64_t count = 0;
    };

    /// Prices follow the mix closely while little is known, and at a steady pace after that.
    void refresh(const Placement& placement) {
        const Nodes nodes = placement.nodes();
        const bool other_nodes = std::exchange(generation_, nodes.generation()) != nodes.generation();
        if (other_nodes) {
            mix_.reset_nodes(nodes);
        } else {
            mix_.update_changed(nodes);
        }
        if (!placement.repeat() && placement.need(column::gpu) > 0) {
            mix_.learn(placement);
            unpriced_requests_ += static_cast<double>(placement.count());
            ++unpriced_calls_;
        }
        const bool due = unpriced_requests_ > priced_requests_ / 2 || unpriced_calls_ >= most_calls_between_prices;
        if (due) {
            valuation_.price_shares(mix_);
            priced_requests_ += std::exchange(unpriced_requests_, 0);
            unpriced_calls_ = 0;
        }
        if (due || other_nodes) {
            valuation_.reprice(mix_, nodes);
        } else {
            valuation_.update_changed(nodes);
        }
    }

    bool place_one(Placement& placement) const {
        const Nodes nodes = placement.nodes();
        const Size size = size_of(placement);
        const Amount gpu = placement.need(column::gpu);
        Rank best{.loss = HUGE_VAL};
        std::uint32_t device = no_index;
        each_eligible(placement, [&](std::uint32_t node) {
            if (!placement.fits(node)) return true;
            const Choice choice = valuation_.best_choice(nodes, node, size, gpu);
            if (rounded(choice.loss) > best.loss) return true;
            if (const Rank rank = rank_of(placement, node, choice.loss); rank < best) {
                best = rank;
                device = choice.device;
            }
            return true;
        });
        if (best.node != no_index) placement.pick(best.node, 1, device);
        return best.node != no_index;
    }

    /// Cuts each node's room into a few batches and takes the cheapest, so the work does not grow with the count.
    bool place_many(Placement& placement) const {
        const Nodes nodes = placement.nodes();
        std::vector<Batch> batches;
        each_eligible(placement, [&](std::uint32_t node) {
            if (placement.fits(node)) append_batches(batches, placement, node);
            return true;
        });
        std::ranges::sort(batches, {}, &Batch::rank);

        std::map<std::uint32_t, std::int64_t> counts;
        std::int64_t left = placement.count();
        for (auto batch = batches.begin(); left > 0 && batch != batches.end(); ++batch) {
            const std::int64_t taken = std::min(left, batch->count);
            counts[batch->rank.node] += taken;
            left -= taken;
        }
        const Size size = size_of(placement);
        const Amount gpu = placement.need(column::gpu);
        for (const auto& [node, count] : counts) {
            placement.pick(node, count, count == 1 ? valuation_.best_choice(nodes, node, size, gpu).device : no_index);
        }
        return !batches.empty();
    }

    /// A batch that is cheaper than the one before cannot be had without it, so the two are merged.
    void append_batches(std::vector<Batch>& batches, const Placement& placement, std::uint32_t node) const {
        const Nodes nodes = placement.nodes();
        const Size size = size_of(placement);
        const Amount gpu = placement.need(column::gpu);
        const std::int64_t room = placement.room(node);
        const std::int64_t step = 1 + (room - 1) / batches_per_node;

        struct Breakpoint {
            std::int64_t count = 0;
            double loss = 0;
        };
        const auto each = [](Breakpoint from, Breakpoint to) {
            return (to.loss - from.loss) / static_cast<double>(to.count - from.count);
        };
        std::array<Breakpoint, batches_per_node + 1> breakpoints{};
        std::size_t last = 0;
        for (std::int64_t count = 0; count < room;) {
            count += std::min(step, room - count);
            const Breakpoint next{count, count == 1 ? valuation_.best_choice(nodes, node, size, gpu).loss
                                                    : valuation_.loss(nodes, node, size, gpu, count)};
            while (last > 0 && each(breakpoints[last], next) <= each(breakpoints[last - 1], breakpoints[last])) --last;
            breakpoints[++last] = next;
        }
        for (std::size_t point = 0; point < last; ++point) {
            batches.push_back({rank_of(placement, node, each(breakpoints[point], breakpoints[point + 1])),
                               breakpoints[point + 1].count - breakpoints[point].count});
        }
    }

    DemandMix mix_;
    NodeValuation valuation_;
    std::uint64_t generation_ = 0;
    double priced_requests_ = 0;
    double unpriced_requests_ = 0;
    std::int64_t unpriced_calls_ = 0;
};

}  // namespace
}  // namespace trimtab::policies

TRIMTAB_POLICY(trimtab::policies::Fragmentation, "fragmentation",
               "Learns the mix of GPU work, and places each request where it wastes the least GPU");
