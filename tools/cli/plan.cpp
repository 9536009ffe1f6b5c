#include <spdlog/spdlog.h>

#include <chrono>

#include "host/base/json.hpp"
#include "host/config/node_types.hpp"
#include "host/config/plugin_specs.hpp"
#include "planner/formats/plan_output.hpp"
#include "planner/formats/snapshot_json.hpp"
#include "planner/planner.hpp"
#include "tools/cli/command.hpp"

namespace trimtab::tools {
namespace {

void warn_of_unknown_sizes(const Config& config) {
    for (const NodeType& type : config.rules.node_types) {
        if (!omits_resources(config, type)) continue;
        spdlog::warn("{}: it has no resources, and `plan` does not ask providers", source_of(config, type).where());
    }
}

int plan(const Arguments& arguments) {
    const Config config = read_config(arguments.text("config"));
    warn_of_unknown_sizes(config);
    PluginRegistry registry(arguments.plugin_path(config.plugin_dirs));
    const PluginSpecs specs = specs_of(config, registry, Scope::cluster);
    const Rules rules = predicted_rules(config, specs.cluster);
    PackingPlanner planner(specs.policy, specs.scorers);
    const Snapshot snapshot = read_snapshot(arguments.text("snapshot"), rules);
    const bool explain = arguments.has("explain");

    const auto start = std::chrono::steady_clock::now();
    const Plan plan = planner.plan(rules, snapshot, explain ? Planner::Explain::yes : Planner::Explain::no);
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;

    if (!arguments.json()) {
        fmt::print("{}", plan_table(plan, rules, snapshot));
        return 0;
    }
    Value result = plan_value(plan, rules, snapshot);
    result.set("plan_seconds", taken.count());
    if (explain) result.set("explanation", to_value(plan.explanation));
    fmt::print("{}", to_json(result));
    return 0;
}

}  // namespace

Command plan_command() {
    return {"plan",
            "Show what would be launched and terminated for a snapshot of a cluster",
            {config_option(),
             {.name = "snapshot", .value_name = "FILE", .help = "the cluster's state, in JSON", .required = true},
             {"explain", "", "say why each type was bought or passed over, and each idle node kept"}},
            plan};
}

}  // namespace trimtab::tools
