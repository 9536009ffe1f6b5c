#pragma once

#include "pod.hpp"
#include "ray_cluster.hpp"

namespace trimtab::kuberay {

/// A group's pods that are not on their way out.
struct PodCount {
    std::int64_t listed = 0;  ///< those already listed to the host
    std::int64_t unlisted = 0;

    /// How many pods the group has once `promised` more have been listed. Unlisted pods count towards those.
    std::int64_t with_expected(std::int64_t promised) const { return listed + std::max(unlisted, promised); }
};

/// Every count comes from the pods themselves, so a name that is listed twice, or has no pod, changes none.
class PodCounts {
public:
    PodCounts(const RayCluster& cluster, const Pods& pods, const Names& listed);

    /// Whether it is being deleted, or named for that in any group: the operator does not check which.
    bool is_deleting(const Pod& pod) const { return pod.gone_by || named_.contains(pod.name); }
    PodCount of(const std::string& group) const;

private:
    Names named_;
    std::map<std::string, PodCount> counts_;
};

}  // namespace trimtab::kuberay
