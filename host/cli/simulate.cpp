// `trimtab simulate`: the real loop against a simulated cluster and cloud.
#include <fmt/core.h>
#include <unistd.h>

#include <cstdlib>

#include "host/cli/command.hpp"
#include "host/formats/json.hpp"
#include "host/formats/toml.hpp"
#include "host/simulation/outcome_output.hpp"
#include "host/simulation/simulation.hpp"

namespace trimtab::host {
namespace {

int run_scenario(const Arguments& arguments) {
    const std::string file = arguments.text("scenario");
    const Scenario scenario = parse_scenario(read_toml(file));
    const std::uint64_t seed = arguments.whole_number("seed", scenario.seed);
    // The output repeats it, and a scenario must be able to hold it.
    if (seed > unlimited) throw InputError(fmt::format("--seed must be at most {}", unlimited));
    Catalog catalog(arguments.plugin_path(scenario.config.plugin_dirs));
    const SimulationOutcome outcome = simulate(scenario, blueprints_of(scenario.config, catalog), seed);

    const TextStyle style{.colour = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr};
    const std::string& title = scenario.description.empty() ? file : scenario.description;
    fmt::print("{}", arguments.json() ? to_json(outcome_value(outcome)) : outcome_text(outcome, title, style));
    return 0;
}

}  // namespace

Command simulate_command() {
    return {
        .name = "simulate",
        .summary = "Run the real loop through a scenario, on a virtual clock",
        .options = {{.name = "scenario",
                     .value_name = "SCENARIO",
                     .help = "A configuration with workloads and a simulated cloud, as TOML",
                     .required = true,
                     .positional = true},
                    {.name = "seed", .value_name = "N", .help = "For all that is random (default: the scenario's)"}},
        .run = run_scenario};
}

}  // namespace trimtab::host
