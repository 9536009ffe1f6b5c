#pragma once

#include "pod.hpp"
#include "ray_cluster.hpp"

namespace trimtab::kuberay {

struct SliceMembership {
    std::string slice;  ///< empty for a single host
    bool leader = false;
};

/// Which pods make up each multi-host replica. Where the operator does not say, pods that GKE's webhook put together,
/// or failing that any pods, fill slices in the order of their creation, and stay where they were put.
class Slices {
public:
    void update(const RayCluster& cluster, const Pods& pods);
    SliceMembership membership_of(const Pod& pod) const;

private:
    struct PartialSlice {
        std::string leader;
        std::int64_t hosts = 0;
    };

    std::map<std::string, std::string> leaders_;                           ///< by pod; a slice has its leader's name
    std::map<std::pair<std::string, std::string>, PartialSlice> partial_;  ///< by group and the webhook's label
};

}  // namespace trimtab::kuberay
