#include "planner/placement/policy_caller.hpp"

#include <fmt/core.h>

namespace trimtab::planner {
namespace {

bool device_has_room(const Nodes& nodes, std::span<const Need> needs, const trimtab_pick& pick) {
    const auto gpu = std::ranges::find(needs, column::gpu, &Need::column);
    if (pick.gpu == no_index || gpu == needs.end() || gpu->amount >= one) return true;
    const auto devices = nodes.gpus(pick.node);
    return pick.gpu < devices.size() && devices[pick.gpu] / gpu->amount >= pick.count;
}

}  // namespace

PolicyCaller::PolicyCaller(const PluginSpec& policy, Services services)
    : instance_(policy, std::move(services)), functions_(instance_.table<trimtab_policy>(TRIMTAB_POLICY_TABLE)) {}

std::span<const trimtab_pick> PolicyCaller::ask(const trimtab_nodes* nodes, const PolicyQuestion& question) {
    picks_.resize(nodes->count);
    picked_in_call_.resize(nodes->count);
    std::uint64_t pick_count = 0;
    const trimtab_place_call call{.struct_size = TRIMTAB_PLACE_CALL_SIZE,
                                  .flags = question.flags,
                                  .nodes = nodes,
                                  .needs = question.needs.data(),
                                  .need_count = question.needs.size(),
                                  .eligible = question.eligible.data(),
                                  .shape = question.shape,
                                  .preferred = question.preferred,
                                  .count = question.count,
                                  .max_per_node = question.max_per_node,
                                  .picks = picks_.data(),
                                  .pick_capacity = picks_.size(),
                                  .pick_count = &pick_count};
    instance_.call_or_blame(functions_.place, &call);
    if (pick_count > picks_.size()) throw PluginError(instance_.title(), "it gave more picks than there are nodes");

    const auto picks = std::span<const trimtab_pick>(picks_).first(pick_count);
    check(Nodes(nodes), question, picks);
    const bool waits = picks.size() == 1 && picks.front().count == 0;
    queue_on_ = waits ? picks.front().node : no_index;
    return waits ? picks.first(0) : picks;
}

void PolicyCaller::check(const Nodes& nodes, const PolicyQuestion& question, std::span<const trimtab_pick> picks) {
    ++calls_;
    std::int64_t left = question.count;
    for (const trimtab_pick& pick : picks) {
        if (pick.node >= nodes.size()) {
            throw PluginError(instance_.title(), fmt::format("it picked node {} of {}", pick.node, nodes.size()));
        }
        const auto refuse = [&](std::string_view fault) {
            throw PluginError(instance_.title(), fmt::format("it picked node {}{}", nodes.id(pick.node), fault));
        };
        if (question.eligible[pick.node] == 0) refuse(", which is not eligible");
        if (pick.count == 0 && picks.size() == 1) return;
        if (std::exchange(picked_in_call_[pick.node], calls_) == calls_) refuse(" twice");
        if (pick.count <= 0 || pick.count > std::min(left, question.max_per_node)) refuse(" for a wrong count");
        const bool fits = pick.count == 1 ? nodes.has_room(pick.node, question.needs)
                                          : nodes.room(pick.node, question.needs) >= pick.count;
        if (!fits) refuse(", which has too little room");
        if (!device_has_room(nodes, question.needs, pick)) refuse(" and a GPU that has too little room");
        left -= pick.count;
    }
}

}  // namespace trimtab::planner
