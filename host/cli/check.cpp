#include <fmt/format.h>

#include "host/cli/command.hpp"
#include "host/config/blueprints.hpp"
#include "host/formats/json.hpp"
#include "host/formats/table.hpp"

namespace trimtab::host {
namespace {

int check(const Arguments& arguments) {
    const Config config = read_config(arguments.text("config"));
    Catalog catalog(arguments.plugin_path(config.plugin_dirs));
    const Blueprints blueprints = blueprints_of(config, catalog);
    const Rules rules = predicted_rules(config, blueprints.cluster);
    for (const Blueprint& provider : blueprints.providers) configure_provider(config, provider, {});

    Table table({"KIND", "NAME", "PLUGIN", "FILE"});
    std::vector<Value> rows;
    const auto add = [&](const char* kind, const PluginChoice& choice) {
        const std::string file = catalog.load(kind, choice.plugin).file;
        table.add({kind, choice.instance_name, choice.plugin, file});
        rows.push_back(
            Value::table({{"kind", kind}, {"name", choice.instance_name}, {"plugin", choice.plugin}, {"file", file}}));
    };
    add("policy", config.policy);
    for (const PluginChoice& scorer : config.scorers) add("scorer", scorer);
    if (config.cluster) add("cluster", *config.cluster);
    for (const PluginChoice& provider : config.providers) add("provider", provider);

    if (arguments.json()) {
        const Value types = list_of(rules.node_types, [](const NodeType& type) { return type.name; });
        fmt::print("{}", to_json(Value::table({{"valid", true}, {"plugins", list_of(rows)}, {"node_types", types}})));
    } else {
        const std::size_t types = rules.node_types.size();
        fmt::print("{}\n{} is valid, with {} node type{}.\n", table.text(), config.source.file(), types,
                   types == 1 ? "" : "s");
    }
    return 0;
}

}  // namespace

Command check_command() {
    return {
        "check", "Validate a configuration and its plugins' settings, contacting nothing", {config_option()}, check};
}

}  // namespace trimtab::host
