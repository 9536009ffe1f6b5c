#include "tools/import/cluster_file.hpp"

#include <fmt/core.h>

#include "host/base/file.hpp"
#include "host/base/json.hpp"
#include "host/base/table.hpp"
#include "tools/import/yaml.hpp"

namespace trimtab::tools::importing {
namespace {

using Item = Document::Item;

// What Ray 2.54 assumes, as far as it concerns workers.
constexpr const char* shared_defaults = R"(
max_workers: 2
idle_timeout_minutes: 5
auth: {ssh_user: ubuntu}
worker_start_ray_commands:
  - ulimit -n 65536; ray start --address="$RAY_HEAD_ADDRESS" --object-manager-port=8076
)";

constexpr const char* aws_defaults = R"(
head_node_type: ray.head.default
available_node_types:
  ray.head.default: {node_config: {InstanceType: m5.large}}
  ray.worker.default: {node_config: {InstanceType: m5.large, InstanceMarketOptions: {MarketType: spot}}}
setup_commands:
  - bin=~/anaconda3/envs/tensorflow2_p310/bin; if [ -d "$bin" ]; then echo "export PATH=$bin:\$PATH" >> ~/.bashrc; fi
  - command -v ray || pip install 'ray[default]'
)";

constexpr const char* gcp_defaults = R"(
head_node_type: ray_head_default
available_node_types:
  ray_head_default: {node_config: {machineType: n1-standard-2}}
  ray_worker_small:
    resources: {CPU: 2}
    node_config:
      machineType: n1-standard-2
      scheduling: {preemptible: true}
      disks:
        - {type: PERSISTENT, boot: true, autoDelete: true, initializeParams: {
             sourceImage: projects/deeplearning-platform-release/global/images/family/common-cpu, diskSizeGb: 50}}
setup_commands:
  - bin=/opt/conda/bin; if [ -d "$bin" ]; then echo "export PATH=$bin:\$PATH" >> ~/.bashrc; fi
  - command -v ray || pip install 'ray[default]'
)";

/// The head's file is JSON, whose escapes for characters beyond U+FFFF are not YAML's.
Field parse(const std::string& text, const std::string& file, Notes& notes) {
    try {
        if (without_bom(text).starts_with('{')) return parse_json(text, file);
    } catch (const InputError&) {
        // YAML may begin with a brace too. Its parser says what is wrong without quoting the file.
    }
    return Field(parse_yaml(text, file, notes));
}

void refuse_other_formats(const Field& root) {
    if (root.kind() != Value::Kind::table) root.fail("not a Ray cluster file, which has cluster_name and provider");
    TableReader table(root);
    if (table.find("apiVersion")) {
        root.fail("a Kubernetes manifest needs no import: the kuberay provider reads the RayCluster itself");
    }
    if (table.find("available_node_types")) return;
    for (const char* key : {"worker_nodes", "head_node", "initial_workers", "target_utilization_fraction"}) {
        const auto field = table.find(key);
        if (!field || is_blank(*field)) continue;
        field->fail(
            "this is the format from before Ray 1.0, which has no node types; describe the head and the "
            "workers under available_node_types, and name the head's type in head_node_type");
    }
}

Cloud cloud_of(const Field& root) {
    const Field type = TableReader(TableReader(root).require("provider")).require("type");
    if (type.text() == "aws") return Cloud::aws;
    if (type.text() == "gcp") return Cloud::gcp;
    type.fail(fmt::format("Trimtab has no counterpart to Ray's provider \"{:.40}\"; only aws and gcp can be imported",
                          printable(type.text())));
}

void forget_lines(Item& item) {
    item.line = 0;
    for (Item& child : item.items) forget_lines(child);
}

/// As in Ray, a key that is there replaces its default whole.
void add_defaults(Item& root, const char* defaults, Notes& notes) {
    for (Item& entry : parse_yaml(defaults, "defaults", notes).root.items) {
        forget_lines(entry);
        const auto found = std::ranges::find(root.items, entry.key, &Item::key);
        if (found == root.items.end()) {
            root.items.push_back(std::move(entry));
        } else if (found->kind == Value::Kind::none && entry.key != "setup_commands") {
            // Set-up commands that have all been commented out leave a null, which means none.
            *found = std::move(entry);
        }
    }
}

}  // namespace

ClusterFile read_cluster_file(const std::filesystem::path& file, Notes& notes) {
    const Field written = parse(read_file(file, max_yaml_mebibytes), file, notes);
    refuse_other_formats(written);
    const Cloud cloud = cloud_of(written);
    Item root = written.item();
    add_defaults(root, shared_defaults, notes);
    add_defaults(root, cloud == Cloud::aws ? aws_defaults : gcp_defaults, notes);
    return {Field(Document{file, std::move(root)}), cloud, TableReader(written).find("no_restart").has_value()};
}

bool is_written(const Field& field) {
    return field.item().line != 0;
}

}  // namespace trimtab::tools::importing
