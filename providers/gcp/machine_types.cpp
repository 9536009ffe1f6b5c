#include "providers/gcp/machine_types.hpp"

#include <fmt/format.h>

#include "providers/google/alarms.hpp"
#include "providers/google/names.hpp"
#include "providers/google/workers.hpp"

namespace trimtab::gcp {
namespace {

using namespace google;

/// "nvidia-tesla-t4" is "T4" to Ray, and "nvidia-h100-80gb" is "H100".
std::string gpu_model(std::string_view card) {
    for (const std::string_view brand : {"nvidia-", "tesla-"}) {
        if (card.starts_with(brand)) card.remove_prefix(brand.size());
    }
    std::string model(card.substr(0, card.find('-')));
    for (char& letter : model) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    return model;
}

/// These series all count against the quota called CPUS. The others each have their own.
std::string cpu_quota_of(const std::string& machine_type) {
    const std::string series = machine_type.substr(0, machine_type.find('-'));
    constexpr std::array shared{"custom", "e2", "f1", "g1", "n1"};
    return std::ranges::find(shared, series) != shared.end() ? "cpus" : series;
}

}  // namespace

void MachineTypes::configure(const std::vector<NodeType>& node_types) {
    for (const NodeType& type : node_types) {
        const InstanceRequest checked(type);
        if (type.hosts > 1) throw Invalid("node_types." + type.name + ".hosts", "must be 1 on Compute Engine");
    }
    const std::scoped_lock lock(mutex_);
    configured_ = node_types;
    found_.clear();
}

Json MachineTypes::look_up(const std::string& path, const Stop& stop) {
    std::unique_lock lock(mutex_);
    if (found_.contains(path)) return found_[path];
    lock.unlock();
    Json resource =
        api_.get(path.starts_with("projects/") ? path : "projects/" + api_.project(stop) + "/" + path, {}, stop);
    lock.lock();
    return found_[path] = std::move(resource);
}

Json MachineTypes::machine_type_of(const Json& properties, const Stop& stop) {
    const std::string name = last_segment(text_at(properties, "machineType"));
    return look_up(api_.in_zone("machineTypes/" + cloud::url_escape(name), stop), stop);
}

InstanceRequest MachineTypes::request_for(const NodeType& type, const Stop& stop) {
    InstanceRequest request(type);
    if (!request.template_path().empty()) request.inherit(look_up(request.template_path(), stop).at("properties"));
    const Json properties = request.properties();
    try {
        if (!field(properties, "guestAccelerators").empty() ||
            !field(machine_type_of(properties, stop), "accelerators").empty()) {
            request.forbid_migration();
        }
    } catch (const ApiError& error) {
        // A role may allow the launch, and not the look-up.
        if (error.kind() != FailureKind::auth) throw;
    }
    return request;
}

NodeType MachineTypes::describe(const NodeType& type, const Stop& stop) {
    const Json properties = request_for(type, stop).properties();
    const std::string name = last_segment(text_at(properties, "machineType"));
    const Json size = machine_type_of(properties, stop);

    // GPUs come with the machine type, or are attached to it.
    const Json& fitted = first_of(field(size, "accelerators"));
    const Json& attached = first_of(field(properties, "guestAccelerators"));
    const std::string card =
        fitted.is_null() ? last_segment(text_at(attached, "acceleratorType")) : text_at(fitted, "guestAcceleratorType");
    const std::int64_t cards =
        fitted.is_null() ? integer_at(attached, "acceleratorCount") : integer_at(fitted, "guestAcceleratorCount");
    const Hardware hardware{.cpus = integer_at(size, "guestCpus"),
                            .memory_mebibytes = integer_at(size, "memoryMb"),
                            .accelerator_resource = "GPU",
                            .accelerators = card.starts_with("nvidia-") ? cards : 0,
                            .accelerator_model = gpu_model(card),
                            .spot = is_spot(properties)};

    NodeType described = node_type_for(type.name, hardware, api_.zone());
    described.instance_type = name;
    described.quota_group = fmt::format("{}/{}/{}{}", api_.project(stop), region_of(api_.zone()),
                                        cards > 0 ? card : cpu_quota_of(name), hardware.spot ? "/spot" : "");
    return described;
}

void MachineTypes::check_attached_gpus(const NodeType& type, const Stop& stop) {
    const Json properties = request_for(type, stop).properties();
    for (const Json& card : field(properties, "guestAccelerators")) {
        const std::string name = last_segment(text_at(card, "acceleratorType"));
        const std::string path = api_.in_zone("acceleratorTypes/" + cloud::url_escape(name), stop);
        try {
            look_up(path, stop);
        } catch (const ApiError& error) {
            if (error.is_not_found()) throw;
            // Nothing but the alarm needs the answer.
            const std::scoped_lock lock(mutex_);
            found_[path] = {};
        }
    }
}

std::vector<NodeType> MachineTypes::describe(std::string& alarm, const Stop& stop) {
    std::unique_lock lock(mutex_);
    const std::vector<NodeType> types = configured_;
    lock.unlock();
    std::vector<NodeType> described;
    for (const NodeType& type : types) {
        try {
            described.push_back(describe(type, stop));
            check_attached_gpus(type, stop);
        } catch (const ApiError& error) {
            const std::string message = fmt::format("Cannot look up node type {}: {}", type.name, error.what());
            // A type that is left out counts as removed, so a temporary error fails the whole list.
            if (!error.is_permanent()) throw cloud::CloudError(error.kind(), message);
            add_alarm(alarm, fmt::format("{}. Correct its `launch` table, or give it a provider in a zone that has it.",
                                         message));
        }
    }
    return described;
}

}  // namespace trimtab::gcp
