#include "slices.hpp"

namespace trimtab::kuberay {

void Slices::update(const RayCluster& cluster, const Pods& pods) {
    std::erase_if(leaders_, [&](const auto& entry) { return !pods.contains(entry.first); });
    std::erase_if(partial_, [&](const auto& open) { return !pods.contains(open.second.leader); });

    std::vector<const Pod*> unassigned;
    for (const auto& [name, pod] : pods) {
        if (pod.role != Pod::Role::worker || !pod.replica.empty() || leaders_.contains(name)) continue;
        const Group* group = cluster.find(pod.group);
        if (group != nullptr && group->type.hosts > 1) unassigned.push_back(&pod);
    }
    std::ranges::stable_sort(unassigned, {}, &Pod::created);
    for (const Pod* pod : unassigned) {
        const auto open = partial_.try_emplace({pod->group, pod->tpu_slice}, PartialSlice{pod->name}).first;
        leaders_[pod->name] = open->second.leader;
        if (++open->second.hosts >= cluster.find(pod->group)->type.hosts) partial_.erase(open);
    }
}

SliceMembership Slices::membership_of(const Pod& pod) const {
    if (!pod.replica.empty()) return {pod.replica, pod.first_host};
    const auto leader = leaders_.find(pod.name);
    return leader == leaders_.end() ? SliceMembership{} : SliceMembership{leader->second, leader->second == pod.name};
}

}  // namespace trimtab::kuberay
