#include "node_types.hpp"

#include <fmt/core.h>

#include "launch_template.hpp"
#include "parameters.hpp"

namespace trimtab::aws {
namespace {

constexpr double refresh_interval = 300;

/// EC2 has one quota of vCPUs for each of these, in each market and region.
std::string quota_family(const std::string& instance_type) {
    std::string series = instance_type.substr(0, instance_type.find_first_not_of("abcdefghijklmnopqrstuvwxyz"));
    if (series == "gr" || series == "vt") return "g";
    for (const char* own_quota : {"dl", "f", "g", "hpc", "inf", "mac", "p", "trn", "u", "x"}) {
        if (series == own_quota) return series;
    }
    return "standard";
}

void add_accelerator(NodeType& type, const char* resource, std::int64_t count, const std::string& model) {
    if (count <= 0) return;
    type.resources[resource] = count * one;
    type.resources["accelerator_type:" + model] = one;
    // Ray refuses to start with a space in a label.
    if (model.find(' ') == std::string::npos) type.labels["ray.io/accelerator-type"] = model;
}

/// The same amounts as Ray's own autoscaler fills in.
void add_hardware(NodeType& type, Xml info) {
    constexpr double share_outside_object_store = 0.7;
    const auto number = [](Xml node, const char* path) { return node.first_element_by_path(path).text().as_int(); };
    const double bytes = number(info, "memoryInfo/sizeInMiB") * 0x1p20;
    type.resources["CPU"] = number(info, "vCpuInfo/defaultVCpus") * one;
    type.resources["memory"] = static_cast<Amount>(bytes * share_outside_object_store) * one;

    // A part of a GPU has a count of 0, and is one device to Ray.
    const Xml gpu = info.first_element_by_path("gpuInfo/gpus/item");
    add_accelerator(type, "GPU", number(gpu, number(gpu, "count") > 0 ? "count" : "logicalGpuCount"),
                    gpu.child_value("name"));
    const Xml neuron = info.first_element_by_path("neuronInfo/neuronDevices/item");
    add_accelerator(type, "neuron_cores", std::int64_t{number(neuron, "count")} * number(neuron, "coreInfo/count"),
                    "aws-neuron-core");
}

void look_up_hardware(Ec2& ec2, NodeType& type, const Value& launch, const Stop& stop) {
    if (type.instance_type.empty()) throw cloud::CloudError(FailureKind::config, "nothing names its InstanceType");
    const pugi::xml_document reply = ec2.call("DescribeInstanceTypes", {{"InstanceType.1", type.instance_type}}, stop);
    const Xml info = reply.document_element().child("instanceTypeSet").child("item");
    if (info.empty()) throw cloud::CloudError(FailureKind::config, "the region has no " + type.instance_type);
    add_hardware(type, info);

    const auto option = [&](const char* key, const char* usual) {
        const Value& given = launch["CpuOptions"][key];
        return std::stoi(given.present() ? wire_text(given)
                                         : info.child("vCpuInfo").child(usual).text().as_string("1"));
    };
    if (!launch["CpuOptions"]["CoreCount"].present() && !launch["CpuOptions"]["ThreadsPerCore"].present()) return;
    type.resources["CPU"] =
        one * option("CoreCount", "defaultCores") * option("ThreadsPerCore", "defaultThreadsPerCore");
}

}  // namespace

NodeTypes::NodeTypes(const Context& context, Ec2& ec2)
    : host_(context.host),
      name_(context.instance_name),
      region_(context.settings["region"].text()),
      zones_(texts_of(context.settings["zones"])),
      ec2_(ec2) {}

void NodeTypes::configure(const std::vector<NodeType>& node_types) {
    std::map<std::string, Entry> entries;
    const std::scoped_lock lock(mutex_);
    for (const NodeType& type : node_types) {
        const auto old = entries_.find(type.name);
        entries[type.name] = old != entries_.end() && old->second.declared == type ? old->second : Entry{type};
    }
    entries_ = std::move(entries);
}

NodeType NodeTypes::outline(const NodeType& declared, const Value& launch) const {
    const auto either = [](const Value& given, const std::string& usual) {
        return given.present() ? given.text() : usual;
    };
    const std::string market = either(launch["InstanceMarketOptions"]["MarketType"], "on-demand");
    NodeType type{
        .name = declared.name,
        .instance_type = declared.instance_type.empty() ? launch["InstanceType"].text() : declared.instance_type,
        .labels = {{"ray.io/market-type", market}, {"ray.io/availability-region", region_}}};
    type.quota_group = fmt::format("{}/{}/{}", name_, quota_family(type.instance_type), market);
    const std::string zone = either(launch["Placement"]["AvailabilityZone"], zones_.size() == 1 ? zones_.front() : "");
    if (!zone.empty()) type.labels["ray.io/availability-zone"] = zone;
    return type;
}

void NodeTypes::refresh(Entry& entry, const Stop& stop) {
    const NodeType& declared = entry.declared;
    NodeType type = outline(declared, declared.launch);
    try {
        const Value launch = overlaid(read_template(ec2_, declared.launch, stop), declared.launch);
        type = outline(declared, launch);
        look_up_hardware(ec2_, type, launch, stop);
        entry.described = type;
    } catch (const cloud::CloudError& error) {
        const std::string error_text = fmt::format("cannot look up node type {}: {}", declared.name, error.what());
        // A type of the wrong size would be bought for the wrong work, so a temporary error fails the list. A type that
        // can never be launched does not hold up the others.
        const bool sized = error.kind() == FailureKind::auth && declared.resources.contains("CPU");
        if (!entry.described && !sized && error.kind() != FailureKind::config) {
            throw cloud::CloudError(error.kind(), error_text);
        }
        host_.log(Level::warning, fmt::format("Provider {} {}", name_, error_text));
        if (!entry.described) entry.described = type;
    }
    entry.stale_at = cloud::steady_now() + refresh_interval;
}

std::vector<NodeType> NodeTypes::describe(const Stop& stop) {
    std::unique_lock lock(mutex_);
    std::map<std::string, Entry> entries = entries_;
    lock.unlock();

    std::vector<NodeType> types;
    for (auto& [name, entry] : entries) {
        if (cloud::steady_now() >= entry.stale_at) refresh(entry, stop);
        const std::scoped_lock relock(mutex_);
        // The configuration may have changed meanwhile.
        const auto current = entries_.find(name);
        if (current == entries_.end() || current->second.declared != entry.declared) continue;
        current->second = entry;
        types.push_back(*entry.described);
    }
    return types;
}

}  // namespace trimtab::aws
