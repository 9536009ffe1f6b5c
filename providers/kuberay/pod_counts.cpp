#include "pod_counts.hpp"

namespace trimtab::kuberay {

PodCounts::PodCounts(const RayCluster& cluster, const Pods& pods, const Names& listed) {
    for (const Group& group : cluster.groups) named_.insert(group.to_delete.begin(), group.to_delete.end());
    // One pod takes its whole replica with it.
    Names deleting_replicas;
    for (const auto& [name, pod] : pods) {
        if (!pod.replica.empty() && is_deleting(pod)) deleting_replicas.insert(pod.replica);
    }
    for (const auto& [name, pod] : pods) {
        if (pod.role != Pod::Role::worker || is_deleting(pod) || deleting_replicas.contains(pod.replica)) continue;
        PodCount& count = counts_[pod.group];
        ++(listed.contains(name) ? count.listed : count.unlisted);
    }
}

PodCount PodCounts::of(const std::string& group) const {
    const auto found = counts_.find(group);
    return found == counts_.end() ? PodCount{} : found->second;
}

}  // namespace trimtab::kuberay
