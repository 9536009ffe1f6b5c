#include "tools/simulator/variant.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include <array>

#include "host/base/json.hpp"
#include "host/base/table.hpp"
#include "host/config/node_types.hpp"
#include "host/config/plugin_specs.hpp"
#include "tools/simulator/overlay.hpp"
#include "tools/simulator/workload.hpp"

namespace trimtab::tools {
namespace {

/// What the loop can take on without new plugins.
constexpr std::array changeable_keys{"max_workers",   "idle_timeout_s",   "stuck_after_s", "max_hold_s",
                                     "force_after_s", "orphan_timeout_s", "limits",        "headroom",
                                     "node_types",    "reconciler"};
constexpr std::size_t max_changes = 100;

/// Any other plugin would act on the real world.
void require_sim(const PluginChoice& choice) {
    if (choice.plugin == "sim") return;
    choice.source.closest("plugin").fail("must be \"sim\" in a scenario, so that nothing real is touched");
}

/// A simulation leaves nothing behind, and must not read what a daemon left.
void confine(Config& config) {
    if (!config.cluster)
        config.cluster = PluginChoice{.plugin = "sim", .instance_name = "sim", .source = config.source};
    require_sim(*config.cluster);
    std::ranges::for_each(config.providers, require_sim);
    require_cluster_and_providers(config);
    config.state_dir.clear();
}

Field configuration_in(const Field& scenario) {
    return without_keys(scenario, {"simulation", "workloads", "variants"});
}

void list_settings(const Field& table, const std::string& prefix, std::vector<std::string>& settings) {
    for (const Field& entry : table.entries()) {
        if (entry.kind() == Value::Kind::table) {
            list_settings(entry, prefix + entry.key() + ".", settings);
        } else {
            settings.push_back(fmt::format("{}{} = {}", prefix, entry.key(), to_json_line(entry.value())));
        }
    }
}

Change read_change(const Field& field, const Field& before, Seconds earliest) {
    TableReader table(field);
    for (const char* key : changeable_keys) table.find(key);
    const Field when = table.require("at_s");
    table.finish();
    const Seconds time = when.number(0, max_scenario_time);
    if (time < earliest) when.fail("must not be earlier than the change before it");

    const Field overrides = without_keys(field, {"at_s"});
    std::vector<std::string> settings;
    list_settings(overrides, "", settings);
    return {time, fmt::format("{}", fmt::join(settings, ", ")), parse_config(overlaid(before, overrides))};
}

/// The accounts have one price for each type.
void check_prices_stay(const Config& changed, const std::vector<NodeType>& earlier) {
    for (const NodeType& type : earlier) {
        if (changed.rules.find_type(type.name)->price == type.price) continue;
        source_of(changed, type).closest("price").fail("cannot change during a run");
    }
}

/// The cloud knows a type by its name. What the configuration leaves to a real provider comes from there too.
void put_on_cloud(NodeType& type, const Config& config, const Variant& base) {
    const auto sold = std::ranges::find(base.on_sale, type.name, &NodeType::name);
    const NodeType plain{.provider = base.config.providers.front().instance_name};
    const NodeType& known = sold == base.on_sale.end() ? plain : *sold;
    type.provider = known.provider;
    type.launch = known.launch;
    if (!type.price) type.price = known.price;
    if (omits_resources(config, type)) type.resources = known.resources;
}

}  // namespace

void add_missing_types(std::vector<NodeType>& types, const std::vector<NodeType>& more) {
    for (const NodeType& type : more) {
        if (std::ranges::find(types, type.name, &NodeType::name) == types.end()) types.push_back(type);
    }
}

Variant read_base_variant(std::string name, TableReader& table) {
    const std::vector<Field> changes = table.list("changes");
    Variant variant{std::move(name), parse_config(table)};
    table.finish();
    confine(variant.config);
    variant.on_sale = variant.config.rules.node_types;

    if (changes.size() > max_changes)
        changes[max_changes].fail(fmt::format("there may be at most {} changes", max_changes));
    Field current = without_keys(configuration_in(table.field()), {"changes"});
    Seconds earliest = 0;
    for (const Field& field : changes) {
        const Change& change = variant.changes.emplace_back(read_change(field, current, earliest));
        check_prices_stay(change.config, variant.on_sale);
        add_missing_types(variant.on_sale, change.config.rules.node_types);
        current = change.config.source;
        earliest = change.time;
    }
    return variant;
}

Variant read_variant(const Variant& base, const Field& overrides) {
    for (const char* key : {"simulation", "workloads", "variants"}) {
        if (const auto shared = TableReader(overrides).find(key)) shared->fail("is the same for every variant");
    }
    try {
        TableReader table(overlaid(configuration_in(base.config.source), overrides));
        Variant variant = read_base_variant(overrides.key(), table);
        add_missing_types(variant.on_sale, base.on_sale);
        return variant;
    } catch (const InputError& error) {
        // The line may be one of the base, which is wrong only beside the overrides.
        throw InputError(fmt::format("{} (in the variant \"{}\")", error.what(), printable(overrides.key())));
    }
}

Variant transplant(const Variant& base, std::string name, Config config) {
    if (config.rules.node_types.empty()) {
        config.source.fail("a [node_types.NAME] table is required: the simulated cloud supplies no types");
    }
    for (NodeType& type : config.rules.node_types) put_on_cloud(type, config, base);
    config.cluster = base.config.cluster;
    config.providers = base.config.providers;
    confine(config);

    Variant variant{.name = std::move(name), .config = config, .on_sale = config.rules.node_types};
    add_missing_types(variant.on_sale, base.on_sale);
    if (!base.on_sale.empty() && variant.on_sale.size() == config.rules.node_types.size() + base.on_sale.size()) {
        spdlog::warn(
            "{} has none of the scenario's node types, so what the cloud does to those by name will not reach it",
            printable(config.source.file()));
    }
    return variant;
}

}  // namespace trimtab::tools
