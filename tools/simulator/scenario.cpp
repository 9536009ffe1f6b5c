#include "tools/simulator/scenario.hpp"

#include <fmt/core.h>

namespace trimtab::tools {
namespace {

void read_simulation(TableReader& table, Scenario& scenario) {
    scenario.description = table.text("description");
    scenario.seed = table.integer("seed", 1);
    scenario.seeds = table.integer("seeds", 1, 1, max_seeds);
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

void read_variants(const std::vector<Field>& tables, Scenario& scenario) {
    if (tables.size() > max_variants)
        tables[max_variants].fail(fmt::format("a scenario has at most {} variants", max_variants));
    for (const Field& table : tables) {
        const Variant& base = scenario.variants.front();
        if (table.key().empty() || table.key() == base.name) table.fail("a variant needs a name of its own");
        scenario.variants.push_back(read_variant(base, table));
    }
}

}  // namespace

Scenario parse_scenario(const Field& root) {
    TableReader table(root);
    Scenario scenario;
    TableReader simulation(table.find("simulation").value_or(Field()));
    const auto base_name = simulation.find("base_name");
    read_simulation(simulation, scenario);
    scenario.workloads = read_workloads(table.entries("workloads"));
    const std::vector<Field> variant_tables = table.entries("variants");
    scenario.variants.push_back(read_base_variant(base_name ? base_name->name() : "base", table));
    if (scenario.workloads.empty()) root.fail("a scenario needs at least one [workloads.NAME] table");
    read_variants(variant_tables, scenario);
    return scenario;
}

}  // namespace trimtab::tools
