#include "tools/simulator/scenario.hpp"

#include <cctz/time_zone.h>
#include <fmt/core.h>

namespace trimtab::tools {
namespace {

/// TOML's own dates arrive as text too. One with no offset is in UTC, so that a run is the same on every machine.
Seconds read_start(const Field& field) {
    constexpr std::size_t date_length = 10;
    std::string text = field.kind() == Value::Kind::text ? field.text() : "";
    if (text.size() > date_length && (text[date_length] == ' ' || text[date_length] == 't')) text[date_length] = 'T';
    for (const char* time : {"", "T%H:%M", "T%H:%M%Ez", "T%H:%M:%E*S", "T%H:%M:%E*S%Ez"}) {
        cctz::time_point<cctz::seconds> start;
        if (!cctz::parse(std::string("%Y-%m-%d") + time, text, cctz::utc_time_zone(), &start)) continue;
        const cctz::year_t year = cctz::convert(start, cctz::utc_time_zone()).year();
        if (year < 1971 || year > 2200) field.fail("must be in a year from 1971 to 2200");
        return static_cast<Seconds>(start.time_since_epoch().count());
    }
    field.fail("must be a date, or a date and time such as 2026-03-27T08:00:00+01:00");
}

void read_simulation(TableReader& table, Scenario& scenario) {
    scenario.description = table.text("description");
    if (const auto start = table.find("start")) scenario.start = read_start(*start);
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

/// A scenario that does not describe its cloud gets one that never runs short.
Field with_provider(const Field& root) {
    if (TableReader(root).find("providers")) return root;
    using Item = Document::Item;
    const Item plugin{.kind = Value::Kind::text, .key = "plugin", .text = "sim"};
    const Item cloud{.kind = Value::Kind::table, .key = "cloud", .items = {plugin}};
    Document document{root.file(), root.item()};
    document.root.items.push_back({.kind = Value::Kind::table, .key = "providers", .items = {cloud}});
    return Field(std::move(document));
}

}  // namespace

Scenario parse_scenario(const Field& root) {
    TableReader table(with_provider(root));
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
