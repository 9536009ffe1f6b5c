#include "host/reconciling/termination_rule.hpp"

namespace trimtab::host {
namespace {

/// Addresses rule nothing out: a provider may list a public one for a node that reports a private one.
bool may_run_on(const UnidentifiedNode& node, const Worker& worker) {
    if (node.id == worker.inferred_node) return false;
    if (!node.launch_key.empty() && !worker.made_by.empty()) return node.launch_key == worker.made_by;
    return worker.adopted() || worker.id <= node.newest_worker;
}

}  // namespace

Doubt doubt_about(const Worker& worker, const ClusterView& view) {
    const Grounds grounds = worker.grounds();
    if (grounds == Grounds::machine_stopped || grounds == Grounds::orphan_timeout || grounds == Grounds::forced_down)
        return Doubt::none;
    if (!view.answered) return Doubt::no_observation;
    if (worker.cluster_id != view.cluster_id) return Doubt::other_cluster;
    // The other grounds are about its own node, and say nothing of one that may share the machine.
    if (worker.had_live_node && worker.grounds() == Grounds::none) return Doubt::live_node;
    const auto suspect = [&](const UnidentifiedNode& node) { return may_run_on(node, worker); };
    if (!worker.identified && std::ranges::any_of(view.unidentified, suspect)) return Doubt::unidentified_node;
    return Doubt::none;
}

}  // namespace trimtab::host
