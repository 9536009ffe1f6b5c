// A busy Dataset asks, through `request_resources()`, for every node that runs and one more of every kind, whether or
// not it could use it. This turns that into a minimum of what it does use.
#pragma once

#include "plugins/ray/data_history.hpp"
#include "plugins/ray/gcs.hpp"
#include "plugins/ray/node_types.hpp"
#include "plugins/ray/throttle.hpp"

namespace trimtab::ray {

class RayData {
public:
    explicit RayData(Host host) : host_(host) {}

    /// Gives whether the state's minimum has copies of nodes that come from Ray Data.
    bool is_asking(const wire::State& state, Gcs& gcs, Deadline deadline);
    /// The minimum that replaces those copies, if any. Call it after every `is_asking`, whatever that returned.
    std::vector<Demand> minimum(const std::vector<Member>& members, const NodeTypes& types, Gcs& gcs,
                                Deadline deadline);

private:
    using Nodes = std::vector<const Member*>;

    struct Asked {
        SizeCounts copies;
        /// The CPUs, GPUs and memory of each kind of copy.
        std::set<Resources> shapes;
        /// A Dataset that is not busy asks again for what it has been given, which covers the head.
        bool has_allocation = false;
        bool by_data = false;
        Seconds since = 0;
    };

    /// The minimum for CPUs, or for the GPU nodes of one size.
    struct Growth {
        /// At most one step for each request, so that a request that nobody renews cannot keep buying.
        bool may_step() const { return (count == 0 || outdated_at) && !use.has_enough(); }
        void step_to(std::int64_t target);
        /// An outdated step stands for a while, so that its nodes stay until the Dataset has learnt of them.
        void update(double in_use, Seconds now);

        std::int64_t count = 0;
        std::optional<Seconds> outdated_at;
        UseLevel use;
    };

    /// The nodes that the request would have copies of if it asked for no more.
    SizeCounts counted_nodes(const Nodes& nodes, const NodeTypes& types) const;
    void follow_use(const Nodes& nodes, const std::vector<RecentWorkers::Worker>& left_idle, const Selector& for_cpus);
    void find_gpu_work(Gcs& gcs, Deadline deadline);
    void grow_cpus(const Nodes& nodes, const Selector& selector, double more_cpus);
    void grow_gpus(const Nodes& nodes, SizeCounts counted);

    Host host_;
    Asked asked_;
    RecentWorkers workers_;
    Growth cpus_;
    std::map<Size, Growth> gpu_nodes_;
    /// The nodes on which a Dataset holds a GPU.
    std::set<std::string> gpu_work_;
    Throttle throttle_{5};
};

}  // namespace trimtab::ray
