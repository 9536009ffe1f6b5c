#include "roster.hpp"

#include <fmt/core.h>

#include "providers/common/tags.hpp"

namespace trimtab::aws {
namespace {

using enum Machine::State;

/// How long EC2's reads may lag behind a launch.
constexpr double longest_lag = 300;

}  // namespace

Roster::Roster(const Context& context, Ec2& ec2)
    : host_(context.host), cluster_(context.cluster_name), name_(context.instance_name), ec2_(ec2) {}

void Roster::configure(const std::vector<NodeType>& node_types) {
    const std::scoped_lock lock(mutex_);
    type_names_.clear();
    for (const NodeType& type : node_types) type_names_.insert(type.name);
}

void Roster::expect(const std::vector<Machine>& machines) {
    const std::scoped_lock lock(mutex_);
    for (const Machine& machine : machines) alive_at_[machine.id] = cloud::steady_now();
}

bool Roster::belongs(const Instance& instance) const {
    const Machine& machine = instance.machine;
    if (instance.cluster != cluster_) return false;
    if (machine.head) return machine.state == pending || machine.state == running;
    // Ray keeps the workers that it has stopped, to start them again. They are not ours to delete.
    if (!instance.worker || (machine.state == stopped && machine.launch_key.empty())) return false;
    // Two providers may share a region, and one that is renamed keeps its machines.
    return instance.provider.empty() || instance.provider == name_ || type_names_.contains(machine.node_type);
}

Texts Roster::missing_from(const std::map<std::string, Instance>& listed) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(alive_at_, [](const auto& entry) { return cloud::steady_now() - entry.second > longest_lag; });
    Texts missing;
    for (const auto& [id, when] : alive_at_) {
        if (!listed.contains(id)) missing.push_back(id);
    }
    return missing;
}

std::set<std::string> Roster::under_notice(const Stop& stop) {
    const Texts codes{"marked-for-termination", "marked-for-stop"};
    std::set<std::string> ids;
    try {
        ec2_.describe(
            "DescribeSpotInstanceRequests", {{"status-code", codes}}, "spotInstanceRequestSet", stop, [&](Xml request) {
                const bool marked = std::ranges::count(codes, request.child("status").child_value("code")) > 0;
                if (marked) ids.insert(request.child_value("instanceId"));
            });
        warned_of_notices_ = false;
    } catch (const cloud::CloudError& error) {
        if (!warned_of_notices_.exchange(true)) {
            host_.log(Level::warning, fmt::format("Provider {} cannot see spot interruptions until they happen: {}",
                                                  name_, error.what()));
        }
    }
    return ids;
}

std::vector<Machine> Roster::list(const Stop& stop) {
    // Terminated instances linger for an hour, so they are asked for only by id, and once: to learn why they went.
    const Filter existing{"instance-state-name", {"pending", "running", "shutting-down", "stopping", "stopped"}};
    auto instances = describe_instances(ec2_, {tagged(cloud::tag::cluster, cluster_), existing}, stop);
    instances.merge(instances_with_ids(ec2_, missing_from(instances), stop));

    const bool any_spot = std::ranges::any_of(
        instances, [](const auto& entry) { return entry.second.spot && entry.second.machine.state == running; });
    const std::set<std::string> noticed = any_spot ? under_notice(stop) : std::set<std::string>();

    std::vector<Machine> machines;
    const std::scoped_lock lock(mutex_);
    for (auto& [id, instance] : instances) {
        Machine& machine = instance.machine;
        const bool was_alive = alive_at_.erase(id) > 0;
        if (!belongs(instance) || (instance.gone && !was_alive)) continue;
        if (machine.state != terminating) {
            alive_at_[id] = cloud::steady_now();
        } else if (was_alive && !instance.state_reason.empty()) {
            host_.log(Level::info, fmt::format("EC2 has terminated {}: {}", id, instance.state_reason));
        }
        if (machine.state == running && noticed.contains(id)) machine.state = interrupted;
        machines.push_back(std::move(machine));
    }
    return machines;
}

void Roster::terminate_own(const Texts& ids, const Stop& stop) {
    constexpr std::ptrdiff_t most_ids = 1000;
    for (auto first = ids.begin(); first != ids.end();) {
        const Texts batch(first, first + std::min(most_ids, ids.end() - first));
        first += std::ssize(batch);
        ec2_.instances_terminated().take(stop, static_cast<double>(batch.size()));
        ec2_.call("TerminateInstances", numbered("InstanceId", batch), stop);
        const std::scoped_lock lock(mutex_);
        for (const std::string& id : batch) alive_at_.erase(id);
    }
}

void Roster::terminate(const Texts& ids, const Stop& stop) {
    // The tags are read afresh, so that changing them is a way to take an instance out of the cluster.
    const auto instances = instances_with_ids(ec2_, ids, stop);
    const Texts missing = missing_from(instances);
    Texts visible;
    Texts too_new;
    for (const std::string& id : ids) {
        if (const auto found = instances.find(id); found != instances.end()) {
            const Instance& instance = found->second;
            if (instance.cluster == cluster_ && instance.worker && !instance.gone) visible.push_back(id);
        } else if (std::ranges::binary_search(missing, id)) {
            too_new.push_back(id);
        }
    }
    try {
        // Apart, since one id that EC2 does not know yet fails a whole call.
        terminate_own(visible, stop);
        terminate_own(too_new, stop);
    } catch (const Ec2Error& error) {
        if (error.code() != "InvalidInstanceID.NotFound") throw;
        throw cloud::CloudError(FailureKind::other, error.what(), Outcome::unknown);
    }
}

}  // namespace trimtab::aws
