#include "host/simulation/scenario.hpp"

#include <fmt/core.h>

#include "host/config/blueprints.hpp"

namespace trimtab::host {
namespace {

void read_simulation(const Field& field, Scenario& scenario) {
    TableReader table(field);
    scenario.description = table.text("description");
    scenario.seed = table.integer("seed", 1);
    scenario.duration = table.optional_number("duration_s", 0, max_scenario_time);
    scenario.cluster = read_cluster_model(table);
    table.finish();
}

std::vector<Workload> read_workloads(const std::vector<Field>& tables) {
    std::vector<Workload> workloads;
    std::int64_t tasks = 0;
    for (const Field& table : tables) {
        tasks += workloads.emplace_back(read_workload(table)).tasks.value_or(0);
        if (tasks > max_scenario_tasks) table.fail(fmt::format("a scenario has at most {} tasks", max_scenario_tasks));
    }
    return workloads;
}

/// Any other plugin would act on the real world.
void require_sim(const PluginChoice& choice) {
    if (choice.plugin == "sim") return;
    choice.source.closest("plugin").fail("must be \"sim\" in a scenario, so that nothing real is touched");
}

}  // namespace

Scenario parse_scenario(const Field& root) {
    TableReader table(root);
    Scenario scenario;
    if (const auto simulation = table.find("simulation")) read_simulation(*simulation, scenario);
    scenario.workloads = read_workloads(table.entries("workloads"));
    scenario.config = parse_config(table);
    table.finish();
    if (scenario.workloads.empty()) root.fail("a scenario needs at least one [workloads.NAME] table");

    Config& config = scenario.config;
    if (!config.cluster) config.cluster = PluginChoice{.plugin = "sim", .instance_name = "sim", .source = root};
    require_sim(*config.cluster);
    std::ranges::for_each(config.providers, require_sim);
    require_cluster_and_providers(config);
    config.state_dir.clear();  // a simulation leaves nothing behind, and must not read what a daemon left
    return scenario;
}

}  // namespace trimtab::host
