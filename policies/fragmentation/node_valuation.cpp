#include "node_valuation.hpp"

#include <cmath>

namespace trimtab::policies {
namespace {

constexpr double scarcity_weight = 0.3;
constexpr double least_stranding_weight = 0.15;
constexpr double stranding_blur = 0.2;
constexpr double stranding_undone = 0.5;  ///< by departures, which give CPU and memory back
constexpr double least_large_price = 0.03;
constexpr double most_large_price = 0.5;
constexpr double ample_cover = 2;
constexpr double ample_untouched = 0.05;  ///< as a part of all devices

/// Keeps rounding in a quotient from losing a copy that fits exactly.
constexpr double slack = 1e-9;

/// 0 while untouched devices are ample, and 1 when there is none.
double fullness(const Nodes& nodes) {
    double untouched = 0;
    double ample = 0;
    for (std::uint32_t node = 0; node < nodes.size(); ++node) {
        untouched += static_cast<double>(std::ranges::count(nodes.gpus(node), one));
        ample += ample_untouched * static_cast<double>(nodes.gpus(node).size());
    }
    return untouched < ample ? 1 - untouched / ample : 0;
}

}  // namespace

void NodeValuation::price_shares(const DemandMix& mix) {
    if (std::exchange(priced_shares_, mix.shares()) != mix.shares()) gap_uses_ = gap_uses(mix.shares());
}

void NodeValuation::reprice(const DemandMix& mix, const Nodes& nodes) {
    total_ = mix.total();
    turnover_ = mix.turnover();
    overload_ = turnover_ * fullness(nodes);
    device_worth_ = device_worth(gap_uses_, overload_);
    values_.resize(nodes.size());
    for (std::uint32_t node = 0; node < nodes.size(); ++node) {
        values_[node] = {.room = room_on(nodes, node), .pressure = mix.pressure(node)};
    }
    large_prices_.clear();
    for (std::size_t shape = 0; shape < mix.large_shapes().size(); ++shape) {
        // Room for large requests is expensive when it is scarce. It is also expensive under high turnover, since a
        // partly used node then keeps being refilled and never empties.
        const double scarcity = std::max(1 - cover(mix, shape) / ample_cover, mix.turnover());
        large_prices_.push_back(
            {mix.large_shapes()[shape].size, std::lerp(least_large_price, most_large_price, scarcity)});
    }
    for (NodeValue& each : values_) each.worth = worth(each.room, each.pressure);
}

/// Supply over demand for a large shape: its room, divided by what it and larger shapes would need if the mix took all
/// the free GPU.
double NodeValuation::cover(const DemandMix& mix, std::size_t shape) const {
    const Size& size = mix.large_shapes()[shape].size;
    double demand = 0;
    for (const DemandMix::LargeShape& other : mix.large_shapes())
        demand += other.size.gpu >= size.gpu ? other.demand : 0;
    double free = 0;
    double room = 0;
    for (const NodeValue& each : values_) {
        free += each.room.gpu;
        if (each.pressure.large[shape] > 0) room += each.room.gpus_for(size);
    }
    const double needed = free * demand / total_.gpu;
    return needed > 0 ? room / needed : ample_cover;
}

void NodeValuation::update_changed(const Nodes& nodes) {
    for (const std::uint32_t node : nodes.changed()) {
        NodeValue& entry = values_[node];
        entry.room = room_on(nodes, node);
        entry.worth = worth(entry.room, entry.pressure);
    }
}

Choice NodeValuation::best_choice(const Nodes& nodes, std::uint32_t node, const Size& size, Amount gpu) const {
    if (gpu == 0 || gpu >= one) return {loss(nodes, node, size, gpu, 1)};

    const NodeValue& now = values_[node];
    const auto devices = nodes.gpus(node);
    Choice best{.loss = HUGE_VAL};
    for (std::uint32_t device = 0; device < devices.size(); ++device) {
        const Amount free = devices[device];
        if (free < gpu || (device > 0 && free == devices[device - 1])) continue;
        Room after = now.room;
        after.cpu -= size.cpu;
        after.memory -= size.memory;
        take_from_device(after, free, gpu);
        const double loss = now.worth - worth(after, now.pressure);
        if (loss < best.loss) best = {loss, device};
    }
    return best;
}

double NodeValuation::loss(const Nodes& nodes, std::uint32_t node, const Size& size, Amount gpu,
                           std::int64_t count) const {
    const NodeValue& now = values_[node];
    const auto copies = static_cast<double>(count);
    Room after = now.room;
    after.cpu -= copies * size.cpu;
    after.memory -= copies * size.memory;
    if (gpu >= one) {
        after.gpu -= copies * size.gpu;
        after.untouched -= copies * size.gpu;
    } else if (gpu > 0) {
        std::vector<Amount> devices(nodes.gpus(node).begin(), nodes.gpus(node).end());
        std::ranges::sort(devices);
        for (const Amount free : devices) {
            const std::int64_t taken = std::min(count, free / gpu);
            if (taken > 0) take_from_device(after, free, taken * gpu);
            count -= taken;
        }
    }
    return now.worth - worth(after, now.pressure);
}

void NodeValuation::take_from_device(Room& room, Amount free, Amount taken) const {
    room.gpu += worth_of_device(free - taken) - worth_of_device(free);
    if (free == one) --room.untouched;
}

NodeValuation::Room NodeValuation::room_on(const Nodes& nodes, std::uint32_t node) const {
    Room room;
    room.cpu = to_units(nodes.available(column::cpu)[node]);
    room.memory = to_units(nodes.available(column::memory)[node]);
    for (const Amount free : nodes.gpus(node)) {
        room.gpu += worth_of_device(free);
        if (free == one) ++room.untouched;
    }
    return room;
}

double NodeValuation::worth(const Room& room, const DemandMix::Pressure& pressure) const {
    // Under overload every model is scarce, and sparing one would only leave its gaps unfilled.
    const double premium = scarcity_weight * (1 - overload_) * (pressure.all - 1);
    return room.gpu * (1 + premium) - (1 - stranding_undone * turnover_) * stranded(room) +
           room_for_large(room, pressure);
}

/// The GPU that will stay idle for lack of CPU or memory. Requests differ from the average, so the cut-off is smoothed
/// and a small shortfall counts for little. A node without free CPU or memory loses all its GPU.
double NodeValuation::stranded(const Room& room) const {
    if (room.gpu <= 0) return 0;
    double usable = HUGE_VAL;
    if (total_.cpu > 0) usable = room.cpu * total_.gpu / total_.cpu;
    if (total_.memory > 0) usable = std::min(usable, room.memory * total_.gpu / total_.memory);
    const double blur = stranding_blur * std::sqrt(room.gpu);
    const double unusable = std::min(room.gpu, blur * std::log(1 + std::exp((room.gpu - usable) / blur)));
    return unusable * (least_stranding_weight + (1 - least_stranding_weight) * unusable / room.gpu);
}

/// The worth of being able to take requests for several GPUs, over and above that of the GPUs.
double NodeValuation::room_for_large(const Room& room, const DemandMix::Pressure& pressure) const {
    if (room.untouched < 2) return 0;
    double worth = 0;
    for (std::size_t shape = 0; shape < large_prices_.size(); ++shape) {
        worth += large_prices_[shape].price * pressure.large[shape] * room.gpus_for(large_prices_[shape].size);
    }
    return worth;
}

double NodeValuation::Room::gpus_for(const Size& size) const {
    if (size.gpu > untouched) return 0;
    double copies = untouched / size.gpu;
    if (size.cpu > 0 && size.cpu * copies > cpu) copies = cpu / size.cpu;
    if (size.memory > 0 && size.memory * copies > memory) copies = memory / size.memory;
    return size.gpu * static_cast<double>(static_cast<std::int64_t>(copies + slack));
}

}  // namespace trimtab::policies
