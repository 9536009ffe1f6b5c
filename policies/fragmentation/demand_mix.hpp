// What GPU work has lately asked for. It keeps sums, not requests, so its size follows the nodes alone.
#pragma once

#include "device_worth.hpp"
#include "trimtab/policy.hpp"

namespace trimtab::policies {

/// The amounts that decide whether a GPU can be used, in whole units.
struct Size {
    double gpu = 0;
    double cpu = 0;
    double memory = 0;

    bool operator==(const Size&) const = default;
};

Size size_of(const Placement& placement);

class DemandMix {
public:
    static constexpr std::size_t most_large_shapes = 16;

    /// A kind of request for several GPUs.
    struct LargeShape {
        Size size;
        double demand = 0;
    };

    /// How much of the demand falls on a node's GPUs if each request is spread evenly over the GPUs that it may use.
    /// The pressure is 1 everywhere if all work may run anywhere, and higher on nodes that some cannot do without.
    struct Pressure {
        double all = 1;
        std::array<double, most_large_shapes> large{};  ///< the part that is due to each large shape
    };

    /// A request counts half as much once `half_life` more have arrived.
    explicit DemandMix(double half_life) : half_life_(half_life) {}

    /// Call it for each new generation. What is known of a node stays with its id.
    void reset_nodes(const Nodes& nodes);
    /// Call it in every other call, so that it sees work leave.
    void update_changed(const Nodes& nodes);
    /// Counts the call's requests, which must need a GPU.
    void learn(const Placement& placement);

    const BySize& shares() const { return shares_; }
    /// Summed over the requests.
    const Size& total() const { return total_; }
    const std::vector<LargeShape>& large_shapes() const { return large_shapes_; }
    Pressure pressure(std::uint32_t node) const;
    /// The GPU given back over the GPU taken: 0 while a cluster only fills, and near 1 in a steady state.
    double turnover() const { return freed_ > 0 ? freed_ / std::max(freed_, taken_) : 0; }

private:
    struct NodeDemand {
        std::string id;
        Amount free_gpu = 0;  ///< when last seen
        double missed = 0;    ///< the part of `total_.gpu` from before the node joined
        Pressure sums{.all = 0};
    };

    void note_change(const Nodes& nodes, std::uint32_t node);
    void age(double arrivals);
    std::size_t large_shape_for(const Size& size, double demand);

    double half_life_;
    double unaged_ = 0;
    BySize shares_{};
    Size total_;
    double freed_ = 0;
    double taken_ = 0;
    double all_gpus_ = 0;
    std::vector<LargeShape> large_shapes_;
    std::vector<NodeDemand> by_node_;
};

}  // namespace trimtab::policies
