#include "demand_mix.hpp"

#include <cmath>

#include "../common/each_eligible.hpp"

namespace trimtab::policies {
namespace {

/// Ageing touches every node, so it is done in steps.
constexpr double steps_per_half_life = 32;

double distance(const Size& a, const Size& b) {
    const auto relative_difference = [](double x, double y) { return x == y ? 0 : std::abs(x - y) / std::max(x, y); };
    // The number of devices matters more than the other two together.
    return (a.gpu == b.gpu ? 0 : 2) + relative_difference(a.gpu, b.gpu) + relative_difference(a.cpu, b.cpu) +
           relative_difference(a.memory, b.memory);
}

double eligible_gpus(const Placement& placement) {
    double gpus = 0;
    each_eligible(placement, [&](std::uint32_t node) {
        gpus += to_units(placement.nodes().total(column::gpu)[node]);
        return true;
    });
    return gpus;
}

}  // namespace

Size size_of(const Placement& placement) {
    return {to_units(placement.need(column::gpu)), to_units(placement.need(column::cpu)),
            to_units(placement.need(column::memory))};
}

void DemandMix::reset_nodes(const Nodes& nodes) {
    std::vector<NodeDemand> before = std::exchange(by_node_, std::vector<NodeDemand>(nodes.size()));
    auto known = before.begin();
    all_gpus_ = 0;
    for (std::uint32_t node = 0; node < nodes.size(); ++node) {
        while (known != before.end() && known->id < nodes.id(node)) ++known;
        if (known != before.end() && known->id == nodes.id(node)) {
            by_node_[node] = std::move(*known++);
        } else {
            by_node_[node].id = nodes.id(node);
            by_node_[node].missed = total_.gpu;
            by_node_[node].free_gpu = nodes.available(column::gpu)[node];
        }
        all_gpus_ += to_units(nodes.total(column::gpu)[node]);
        note_change(nodes, node);
    }
}

void DemandMix::update_changed(const Nodes& nodes) {
    for (const std::uint32_t node : nodes.changed()) note_change(nodes, node);
}

void DemandMix::note_change(const Nodes& nodes, std::uint32_t node) {
    const Amount free = nodes.available(column::gpu)[node];
    const double change = to_units(free - std::exchange(by_node_[node].free_gpu, free));
    (change > 0 ? freed_ : taken_) += std::abs(change);
}

void DemandMix::learn(const Placement& placement) {
    const auto count = static_cast<double>(placement.count());
    // The planner's requests all wait at once, so none is older than another.
    if (!placement.hypothetical()) age(count);

    const Size size = size_of(placement);
    const double demand = count * size.gpu;
    total_ = {total_.gpu + demand, total_.cpu + count * size.cpu, total_.memory + count * size.memory};
    if (size.gpu < 1) shares_[std::max<std::size_t>(size_of(placement.need(column::gpu)), 1)] += count;

    const bool large = size.gpu > 1;
    const std::size_t shape = large ? large_shape_for(size, demand) : 0;
    if (large) large_shapes_[shape].demand += demand;

    const double allowed = eligible_gpus(placement);
    const double weighted = allowed > 0 ? demand * (all_gpus_ / allowed) : demand;
    each_eligible(placement, [&](std::uint32_t node) {
        by_node_[node].sums.all += weighted;
        if (large) by_node_[node].sums.large[shape] += weighted;
        return true;
    });
}

DemandMix::Pressure DemandMix::pressure(std::uint32_t node) const {
    const NodeDemand& node_demand = by_node_[node];
    const double seen = total_.gpu - node_demand.missed;
    if (seen <= 0) return {};
    Pressure pressure = node_demand.sums;
    pressure.all /= seen;
    for (double& part : pressure.large) part /= seen;
    return pressure;
}

void DemandMix::age(double arrivals) {
    unaged_ += arrivals;
    if (unaged_ * steps_per_half_life < half_life_) return;
    const double kept = std::exp2(-std::exchange(unaged_, 0) / half_life_);
    total_ = {total_.gpu * kept, total_.cpu * kept, total_.memory * kept};
    freed_ *= kept;
    taken_ *= kept;
    for (double& count : shares_) count *= kept;
    for (LargeShape& shape : large_shapes_) shape.demand *= kept;
    for (NodeDemand& node_demand : by_node_) {
        node_demand.missed *= kept;
        node_demand.sums.all *= kept;
        for (double& part : node_demand.sums.large) part *= kept;
    }
}

/// Once the table is full, a new shape takes the place of one that has faded, or else counts as the most similar.
std::size_t DemandMix::large_shape_for(const Size& size, double demand) {
    const auto begin = large_shapes_.begin();
    const auto nearest =
        std::ranges::min_element(large_shapes_, {}, [&](const LargeShape& each) { return distance(each.size, size); });
    if (nearest != large_shapes_.end() && nearest->size == size) return nearest - begin;
    if (large_shapes_.size() < most_large_shapes) {
        large_shapes_.push_back({size});
        return large_shapes_.size() - 1;
    }

    const auto rarest = std::ranges::min_element(large_shapes_, {}, &LargeShape::demand);
    if (rarest->demand >= demand && nearest->size.gpu == size.gpu) return nearest - begin;
    *rarest = {size};
    for (NodeDemand& node_demand : by_node_) node_demand.sums.large[rarest - begin] = 0;
    return rarest - begin;
}

}  // namespace trimtab::policies
