#include "slices.hpp"

namespace trimtab::kuberay {

void Slices::update(const RayCluster& cluster, const Pods& pods) {
    std::erase_if(leaders_, [&](const auto& seated) { return !pods.contains(seated.first); });
    std::erase_if(filling_, [&](const auto& open) { return !pods.contains(open.second.leader); });

    std::vector<const Pod*> unseated;
    for (const auto& [name, pod] : pods) {
        if (pod.role != Pod::Role::worker || !pod.replica.empty() || leaders_.contains(name)) continue;
        const Group* group = cluster.find(pod.group);
        if (group != nullptr && group->type.hosts > 1) unseated.push_back(&pod);
    }
    std::ranges::stable_sort(unseated, {}, &Pod::created);
    for (const Pod* pod : unseated) {
        const auto open = filling_.try_emplace({pod->group, pod->tpu_slice}, Filling{pod->name}).first;
        leaders_[pod->name] = open->second.leader;
        if (++open->second.hosts >= cluster.find(pod->group)->type.hosts) filling_.erase(open);
    }
}

Seat Slices::seat_of(const Pod& pod) const {
    if (!pod.replica.empty()) return {pod.replica, pod.first_host};
    const auto leader = leaders_.find(pod.name);
    return leader == leaders_.end() ? Seat{} : Seat{leader->second, leader->second == pod.name};
}

}  // namespace trimtab::kuberay
