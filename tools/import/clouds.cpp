#include "tools/import/clouds.hpp"

#include <fmt/core.h>

#include <boost/algorithm/string/case_conv.hpp>
#include <charconv>

#include "host/base/json.hpp"
#include "host/model/snapshot.hpp"

namespace trimtab::tools::importing {
namespace {

constexpr std::string_view secret = "secrets are never copied; Trimtab uses the head's own identity or its environment";

Value without(const Value& table, std::initializer_list<std::string_view> keys) {
    Value rest = Value::table();
    for (const std::string& key : table.keys()) {
        if (std::ranges::find(keys, key) == keys.end()) rest.set(key, table[key]);
    }
    return rest;
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
    std::vector<std::string> parts;
    for (std::size_t start = 0; (start = text.find_first_not_of(separators, start)) != std::string_view::npos;) {
        start += parts.emplace_back(text.substr(start, text.find_first_of(separators, start) - start)).size();
    }
    return parts;
}

Value read_aws(Section& provider) {
    Value settings = Value::table({{"region", provider.require("region").name()}});
    if (const auto zones = provider.take("availability_zone")) {
        settings.set("zones", list_of(split(zones->text(), ", \t\n")));
    }
    provider.skip("aws_credentials", secret);
    provider.skip("cloudwatch", "Trimtab installs no CloudWatch agent or alarm on workers");
    // `ray up` makes these, and workers get them from node_config or from the head.
    provider.take("security_group");
    provider.take("key_pair");
    return settings;
}

Value read_gcp(Section& provider, Notes& notes) {
    Value settings = Value::table({{"zone", provider.require("availability_zone").name()}});
    if (const auto project = provider.take("project_id")) {
        settings.set("project", project->name());
    } else {
        notes.add(provider.field().closest("project_id"), "no project is named, so Trimtab uses the head's own");
    }
    provider.skip("gcp_credentials", secret);
    provider.take("region");
    provider.take("_has_tpus");
    return settings;
}

void adapt_to_aws(WorkerType& type) {
    type.provider = "aws";
    if (boost::to_lower_copy(type.launch["ImageId"].text()) == "latest_dlami") {
        type.launch = without(type.launch, {"ImageId"});
    }
    // `ray up` copies these out of the interfaces, for its own use.
    if (type.launch["NetworkInterfaces"].present())
        type.launch = without(type.launch, {"SubnetIds", "SecurityGroupIds"});
}

void adapt_to_compute_engine(WorkerType& type) {
    type.provider = "gcp";
    type.launch = without(type.launch, {"networkConfig"});
    // Ray's examples write this table as a list of its entries.
    const Value listed = type.launch["scheduling"];
    const auto is_table = [](const Value& part) { return part.kind() == Value::Kind::table; };
    if (listed.kind() != Value::Kind::list || !std::ranges::all_of(listed.items(), is_table)) return;
    Value scheduling = Value::table();
    for (const Value& part : listed.items()) {
        for (const std::string& key : part.keys()) scheduling.set(key, part[key]);
    }
    type.launch.set("scheduling", scheduling);
}

/// Of whole numbers, or 0 if there is anything else or no slice could be so large.
std::int64_t product(const std::vector<std::string>& factors) {
    std::int64_t result = factors.empty() ? 0 : 1;
    for (const std::string& text : factors) {
        std::uint16_t factor = 0;
        const char* end = text.data() + text.size();
        result *= std::from_chars(text.data(), end, factor).ptr == end ? factor : 0;
        if (result > max_hosts_per_slice) return 0;
    }
    return result;
}

void adapt_to_tpu(WorkerType& type, const Field& node_config) {
    constexpr std::int64_t chips_per_host = 4;
    const std::string& name = type.launch["acceleratorType"].text();
    const Value& config = type.launch["acceleratorConfig"];
    std::string generation =
        boost::to_lower_copy(name.empty() ? config["type"].text() : name.substr(0, name.find('-')));
    std::erase(generation, '_');
    // These have one core to a chip, and up to eight chips on a lone host. A type's name counts cores.
    const bool single_core = generation == "v5litepod" || generation == "v6e";
    const std::int64_t cores_per_chip = single_core ? 1 : 2;
    const std::int64_t chips = name.empty() ? product(split(config["topology"].text(), "x"))
                                            : product({name.substr(name.find('-') + 1)}) / cores_per_chip;
    if (chips == 0) {
        node_config.closest(name.empty() ? "acceleratorConfig" : "acceleratorType")
            .fail("must give a TPU's size, as in \"v4-16\" or the topology \"2x2x2\"");
    }
    type.provider = "tpu";
    type.hosts = single_core && chips <= 2 * chips_per_host ? 1 : std::max<std::int64_t>(chips / chips_per_host, 1);
    type.launch = without(type.launch, {"networkInterfaces"});
    // `ray up` lists this with every host's resources, though only the first host gets it.
    const std::string leader = fmt::format("TPU-{}-{}-head", generation, chips * cores_per_chip);
    type.resources = without(type.resources, {leader});
    if (type.hosts > 1) type.leader_resources = Value::table({{leader, 1}});
}

bool leaves_choices(const WorkerType& type) {
    const auto has = [&](const char* key) { return type.launch[key].present(); };
    if (type.provider != "aws") return !has("networkInterfaces") && !has("networkConfig");
    const bool placed = has("NetworkInterfaces") || (has("SubnetIds") && has("SecurityGroupIds"));
    return !placed || !has("ImageId") || !has("KeyName");
}

}  // namespace

Value read_provider(Cloud cloud, Section provider, Notes& notes) {
    Value settings = cloud == Cloud::aws ? read_aws(provider) : read_gcp(provider, notes);
    constexpr std::string_view uncached = "Trimtab deletes the workers that it removes, and restarts no stopped one";
    if (cloud == Cloud::aws && !TableReader(provider.field()).find("cache_stopped_nodes")) {
        notes.add(provider.field(),
                  fmt::format("Ray's default of cache_stopped_nodes is not carried over: {}", uncached));
    }
    provider.skip("cache_stopped_nodes", uncached);
    provider.skip("disable_node_updaters", "Trimtab sets up every worker; see start_commands");
    // These concern how `ray up` reaches the head.
    for (const char* key : {"type", "use_internal_ips", "use_external_head_ip", "_config_cache_path"})
        provider.take(key);
    provider.finish();
    return settings;
}

void adapt_to_cloud(WorkerType& type, Cloud cloud, const Field& node_config) {
    const auto has = [&](const char* key) { return type.launch[key].present(); };
    if (cloud == Cloud::aws) return adapt_to_aws(type);
    if (!has("machineType") && (has("acceleratorType") || has("acceleratorConfig")))
        return adapt_to_tpu(type, node_config);
    adapt_to_compute_engine(type);
}

void note_open_choices(const ClusterFile& file, const std::vector<WorkerType>& types, Notes& notes) {
    if (file.resolved || std::ranges::none_of(types, leaves_choices)) return;
    notes.add(file.root.closest("available_node_types"),
              fmt::format("{}; for the choices that `ray up` made, import ~/ray_bootstrap_config.yaml on the head",
                          file.cloud == Cloud::aws
                              ? "a type that names no image, key pair, subnets or security groups gets the head's"
                              : "a type that names no network gets the head's"));
}

}  // namespace trimtab::tools::importing
