#include "host/config/warnings.hpp"

#include <spdlog/spdlog.h>

#include <array>

#include "host/base/nearest.hpp"
#include "host/config/node_types.hpp"
#include "host/model/request.hpp"

namespace trimtab::host {
namespace {

constexpr auto usual_resources = std::to_array<std::string_view>(
    {"CPU", "GPU", "TPU", "NPU", "HPU", "neuron_cores", "memory", "object_store_memory"});
constexpr Amount mebibyte = one << 20;

/// Whether it is another way to write `usual`: "CPUs", "num_gpus", "vCPU", "mem", "memroy". A short name that is one
/// letter off is not, since "VPU" and "IPU" are devices.
bool resembles(std::string_view name, std::string_view usual) {
    const auto is = [&](std::string_view other) { return edit_distance(name, other) == 0; };
    if (usual.size() > 3 && edit_distance(name, usual) <= 1) return true;
    if (edit_distance(name.substr(0, 4), "num_") == 0 || name.starts_with("num-")) name.remove_prefix(4);
    if (name.ends_with('s') || name.ends_with('S')) name.remove_suffix(1);
    return is(usual) || (usual == "CPU" && (is("vCPU") || is("core") || is("CUP"))) ||
           (usual == "GPU" && (is("GUP") || is("nvidia.com/gpu"))) || (usual == "memory" && (is("mem") || is("RAM")));
}

void check_resources(const Field& table, std::string_view key) {
    const auto resources = TableReader(table).find(key);
    if (!resources) return;
    check_resource_names(*resources);
    for (const Field& entry : resources->entries()) {
        const Amount amount = read_amount(entry);
        if (entry.key() == "memory" && amount > 0 && amount < mebibyte) {
            spdlog::warn("{}: this is {} bytes; a unit is written as in \"32GiB\"", entry.where(), amount / one);
        }
    }
}

void check_slices(const Config& config, const NodeType& type) {
    const std::int64_t most = std::min(type.max_workers, config.rules.max_workers);
    const std::int64_t whole = most / type.hosts * type.hosts;
    const Field source = source_of(config, type);
    if (most > 0 && whole == 0) {
        spdlog::warn("{}: no slice fits max_workers, which counts hosts and is {}", source.closest("hosts").where(),
                     most);
    } else if (whole < type.min_workers) {
        spdlog::warn("{}: max_workers allows only {} hosts in whole slices", source.closest("min_workers").where(),
                     whole);
    }
}

/// A provider may yet supply a type with the resource, so an unknown name is not always wrong.
void check_caps(const Config& config) {
    std::vector<std::string_view> known(usual_resources.begin(), usual_resources.end());
    for (const NodeType& type : config.rules.node_types) {
        for (const auto& [name, amount] : type.resources) known.push_back(name);
        for (const auto& [name, amount] : type.leader_resources) known.push_back(name);
    }
    const Field limits = TableReader(config.source).find("limits").value_or(Field());
    for (const Field& cap : TableReader(limits).entries("resources")) {
        if (std::ranges::find(known, cap.key()) != known.end()) continue;
        const std::string message = unknown_name("resource", cap.key(), known);
        const auto same_letters = [&](std::string_view name) { return edit_distance(cap.key(), name) == 0; };
        if (std::ranges::any_of(known, same_letters)) cap.fail(message);
        spdlog::warn("{}: this may cap nothing: {}", cap.where(), message);
    }
}

}  // namespace

void check_resource_names(const Field& resources) {
    for (const Field& entry : resources.entries()) {
        for (const std::string_view usual : usual_resources) {
            if (entry.key() == usual || !resembles(entry.key(), usual)) continue;
            // Any name is legal, as in Ray. Beside the usual one it is surely meant, unless only its case differs.
            if (edit_distance(entry.key(), usual) > 0 && TableReader(resources).find(usual)) continue;
            spdlog::warn("{}: this is a custom resource, not \"{}\"", entry.where(), usual);
        }
    }
}

void check_likely_mistakes(const Config& config) {
    for (const NodeType& type : config.rules.node_types) {
        check_resources(source_of(config, type), "resources");
        check_resources(source_of(config, type), "leader_resources");
        check_slices(config, type);
    }
    for (const Field& row : TableReader(config.source).list("headroom")) check_resources(row, "resources");
    check_caps(config);
}

}  // namespace trimtab::host
