#include "ray_start.hpp"

#include <nlohmann/json.hpp>

#include "providers/common/process.hpp"
#include "trimtab/plugin.hpp"

namespace trimtab::local {
namespace {

void check_whole(const Resources& resources, const std::string& key) {
    for (const auto& [name, amount] : resources) {
        // A size such as "0.1GiB" loses its fraction of a byte instead.
        if (amount % one == 0 || name == "memory" || name == "object_store_memory") continue;
        throw Invalid(std::string(key).append(".").append(name), "Ray needs a whole number of each resource on a node");
    }
}

std::string totals(const NodeType& type, bool leader) {
    // Ray would fill these two in from the hardware.
    std::map<std::string, std::int64_t> whole{{"CPU", 0}, {"GPU", 0}};
    for (const auto& [name, amount] : type.resources) whole[name] = amount / one;
    if (leader) {
        for (const auto& [name, amount] : type.leader_resources) whole[name] += amount / one;
    }
    return nlohmann::json(whole).dump();
}

}  // namespace

void check(const NodeType& type) {
    check_whole(type.resources, "node_types." + type.name + ".resources");
    check_whole(type.leader_resources, "node_types." + type.name + ".leader_resources");
}

RayStart ray_start(const std::string& program, const Operation& launch, const Machine& machine, std::int64_t rank) {
    const NodeType& type = launch.node_type;
    Labels environment = cloud::own_environment();
    // On a head node, these describe the head.
    for (const char* name : {"RAY_NODE_MARKET_TYPE", "RAY_NODE_REGION", "RAY_NODE_ZONE"}) environment.erase(name);
    for (const auto& [name, value] : launch.join.environment) environment[name] = value;
    for (const auto& [name, value] : launch.join.secret_environment) environment[name] = value;
    environment["RAY_CLOUD_INSTANCE_ID"] = machine.id;
    environment["RAY_NODE_TYPE_NAME"] = type.name;
    environment["RAY_CLOUD_INSTANCE_TYPE_NAME"] = type.instance_type;
    environment["RAY_OVERRIDE_RESOURCES"] = totals(type, rank == 0);
    environment["RAY_OVERRIDE_LABELS"] = nlohmann::json(type.labels).dump();
    if (amount_of(type.resources, "TPU") > 0) {
        // Ray tells a slice and its first host by these.
        environment["TPU_NAME"] = machine.group.empty() ? machine.id : machine.group;
        environment["TPU_WORKER_ID"] = std::to_string(rank);
    }
    // Port 0 is any free one: the defaults would clash between nodes on one machine.
    return {.command = {program, "start", "--address=" + launch.join.address, "--block", "--min-worker-port=0",
                        "--max-worker-port=0", "--dashboard-agent-listen-port=0"},
            .environment = std::move(environment)};
}

}  // namespace trimtab::local
