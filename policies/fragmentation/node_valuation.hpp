// What a node's free resources are worth to the GPU work that is expected, and how much of that a placement destroys.
#pragma once

#include "demand_mix.hpp"

namespace trimtab::policies {

struct Choice {
    double loss = 0;  ///< in GPUs
    std::uint32_t device = no_index;
};

/// Valid for one generation of nodes. Its prices change only in `reprice`.
class NodeValuation {
public:
    /// Takes new prices for shares from the mix. This is the dear part, and does not depend on the nodes. `reprice`
    /// must follow.
    void price_shares(const DemandMix& mix);
    /// Takes the other prices from the mix, and revalues every node.
    void reprice(const DemandMix& mix, const Nodes& nodes);
    /// Revalues the nodes that have changed since the previous call.
    void update_changed(const Nodes& nodes);

    /// For one request on a node that has room, with the best device for a share.
    Choice best_choice(const Nodes& nodes, std::uint32_t node, const Size& size, Amount gpu) const;
    /// For `count` requests on a node that has room for them. Shares fill the fullest devices first.
    double loss(const Nodes& nodes, std::uint32_t node, const Size& size, Amount gpu, std::int64_t count) const;

private:
    /// What is free on a node. `gpu` is the worth of its devices, not their free amount.
    struct Room : Size {
        double untouched = 0;

        /// How many GPUs requests of this size, for whole devices, could take.
        double gpus_for(const Size& size) const;
    };

    struct LargePrice {
        Size size;
        double price = 0;
    };

    struct NodeValue {
        Room room;
        double worth = 0;
        DemandMix::Pressure pressure;
    };

    Room room_on(const Nodes& nodes, std::uint32_t node) const;
    double cover(const DemandMix& mix, std::size_t shape) const;
    double worth(const Room& room, const DemandMix::Pressure& pressure) const;
    double stranded(const Room& room) const;
    double room_for_large(const Room& room, const DemandMix::Pressure& pressure) const;
    double worth_of_device(Amount free) const { return device_worth_[size_of(free)]; }
    void take_from_device(Room& room, Amount free, Amount taken) const;

    BySize priced_shares_{};
    GapUses gap_uses_;
    BySize device_worth_{};
    double turnover_ = 0;
    double overload_ = 0;  ///< near 1 if work comes and goes, yet hardly a device is ever untouched
    Size total_;
    std::vector<LargePrice> large_prices_;
    std::vector<NodeValue> values_;
};

}  // namespace trimtab::policies
