#include "host/reconciling/cluster_identity.hpp"

#include <fmt/format.h>

namespace trimtab::host {

using enum WorkerState;

const Member* live_head(const Observation& observation) {
    const auto head = std::ranges::find_if(
        observation.members, [](const Member& member) { return member.head && member.state != Member::State::dead; });
    return head == observation.members.end() ? nullptr : &*head;
}

// None will do alone: the head's own address has no port, and the others may stay as they are under a tunnel.
std::string head_location(const Observation& observation, const std::string& connector) {
    const Member* head = live_head(observation);
    return fmt::format("{} {} {}", connector, observation.join.address, head != nullptr ? head->address : "");
}

bool has_had_head(const ClusterRecord& cluster) {
    return !cluster.head_location.empty() && !cluster.head_location.ends_with(' ');
}

void follow_replaced_head(const Observation& observation, const ClusterRecord& last, const ClusterView& view,
                          Fleet& fleet) {
    const auto elsewhere = [&](const auto& numbered) { return numbered.second.cluster_id != view.cluster_id; };
    if (std::ranges::none_of(fleet.all(), elsewhere)) return;

    std::set<std::string> replaced;
    if (view.head_location == last.head_location) replaced.insert(last.cluster_id);
    for (const Member& member : observation.members) {
        Worker* worker = fleet.with_machine(member.machine_id);
        if (worker == nullptr || worker->cluster_id == view.cluster_id) continue;
        // An address may recur in another network, so a node that was matched by it vouches for no other machine.
        if (worker->inferred_node != member.id) replaced.insert(worker->cluster_id);
        fleet.move_to_cluster(*worker, view.cluster_id);
    }
    const Member* head = live_head(observation);
    const bool replaces_all = head != nullptr && fleet.listed_as_head(head->machine_id);
    for (auto& [id, worker] : fleet.all()) {
        if (replaces_all || replaced.contains(worker.cluster_id)) fleet.move_to_cluster(worker, view.cluster_id);
    }
}

bool is_foreign(const std::string& cluster_id, const Fleet& fleet) {
    bool elsewhere = false;
    for (const auto& [id, worker] : fleet.all()) {
        if (worker.cluster_id == cluster_id) return false;
        const WorkerState state = worker.state;
        elsewhere |= state == running || state == rejoining || state == releasing || state == draining;
    }
    return elsewhere;
}

}  // namespace trimtab::host
