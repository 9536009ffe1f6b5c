#include "host/model/fleet_view.hpp"

#include "host/model/limit_use.hpp"
#include "host/model/sizes.hpp"

namespace trimtab::host {
namespace {

FleetNode view_of(const Rules& rules, const Node& node, std::optional<std::size_t> type_index) {
    const NodeType* type = type_index ? &rules.node_types[*type_index] : nullptr;
    const bool in_service = node.replacement == Node::Replacement::awaited;
    return {.worker = node.worker,
            .type = type_index,
            .id = node.joined() ? node.id : "",
            .slice = node.group,
            .zone = node.zone,
            .state = in_service ? FleetNode::State::running : node.state,
            .head = node.head,
            .written_timeout = rules.idle_timeout || (type != nullptr && type->idle_timeout),
            .can_cordon = node.can_cordon,
            .cordoned = node.cordoned,
            .being_replaced = node.replacement != Node::Replacement::none,
            .price = node.price || type == nullptr ? node.price : type->price,
            .age = node.age,
            .idle = node.idle,
            .idle_timeout = node.idle_timeout,
            .work = running_work(node, type)};
}

}  // namespace

Resources declared_usage(const NodeType* type, const Resources& total, const Resources& available) {
    Resources usage;
    if (type == nullptr) return usage;
    for (const auto& [name, declared] : type->resources) {
        const Amount used = std::min(declared, amount_of(total, name) - amount_of(available, name));
        if (used > 0) usage.emplace_hint(usage.end(), name, used);
    }
    return usage;
}

std::vector<RunningWork> running_work(const Node& node, const NodeType* type) {
    std::vector<RunningWork> work = node.work;
    Resources rest = declared_usage(type, node.total, node.available);
    for (auto& [name, amount] : rest) {
        Sum left = amount;
        for (const RunningWork& row : work)
            left -= Sum{amount_of(row.demand.request.resources, name)} * row.demand.count;
        amount = static_cast<Amount>(std::max<Sum>(left, 0));
    }
    std::erase_if(rest, [](const auto& used) { return used.second == 0; });
    if (!rest.empty())
        work.push_back({.demand = {{std::move(rest)}}, .restartable = type->restartable, .inferred = true});
    return work;
}

FleetView outline_of(const Rules& rules, const Snapshot& snapshot) {
    std::map<std::string_view, std::size_t> indices;
    for (const NodeType& type : rules.node_types) indices.emplace(type.name, indices.size());

    FleetView fleet{.now = snapshot.now};
    fleet.nodes.reserve(snapshot.nodes.size());
    LimitUse use(rules);
    for (const Node& node : snapshot.nodes) {
        const auto index = indices.find(node.type);
        fleet.nodes.push_back(
            view_of(rules, node, index == indices.end() ? std::nullopt : std::optional(index->second)));
        use.add(node, takes_a_place(node) || node.replacement == Node::Replacement::awaited);
    }
    fleet.cost_per_hour = use.cost_per_hour();
    fleet.cost_room = use.cost_room();
    fleet.worker_room = use.worker_room();

    fleet.types.reserve(rules.node_types.size());
    for (const NodeType& type : rules.node_types) {
        const Resources& size = real_size(type, snapshot.sizes);
        FleetType& shown = fleet.types.emplace_back(FleetType{type, {}, use.hosts(type.name), use.room(type, size)});
        shown.node_type.resources = size;
        const auto boot_time = snapshot.boot_times.find(type.name);
        if (boot_time != snapshot.boot_times.end()) shown.boot_time = boot_time->second;
    }
    for (const Failure& failure : snapshot.failures) {
        const auto index = indices.find(failure.node_type);
        if (index == indices.end()) continue;
        std::optional<Failure>& latest = fleet.types[index->second].failure;
        if (!latest || failure.age < latest->age) latest = failure;
    }
    return fleet;
}

FleetView view_of(const Rules& rules, const Snapshot& snapshot) {
    FleetView fleet = outline_of(rules, snapshot);
    for (std::size_t index = 0; index < snapshot.nodes.size(); ++index) {
        FleetNode& shown = fleet.nodes[index];
        const Node& node = snapshot.nodes[index];
        std::tie(shown.total, shown.available, shown.labels) = std::tie(node.total, node.available, node.labels);
    }
    return fleet;
}

}  // namespace trimtab::host
