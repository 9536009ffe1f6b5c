// `trimtab place`: where the policy puts each of some requests.
#include <fmt/format.h>

#include <chrono>

#include "host/cli/command.hpp"
#include "host/config/blueprints.hpp"
#include "host/formats/json.hpp"
#include "host/formats/placements.hpp"
#include "host/formats/snapshot_json.hpp"
#include "host/formats/table.hpp"
#include "host/model/describe.hpp"
#include "host/placement/placer.hpp"

namespace trimtab::host {
namespace {

std::vector<PlacementRequest> read_requests(const std::string& file, Placer& placer) {
    std::vector<PlacementRequest> requests;
    read_json_lines(file, [&](const Field& line) { requests.push_back(read_placement_request(line, placer)); });
    return requests;
}

std::string decisions_table(const std::vector<PlacementRequest>& requests, const std::vector<Decision>& decisions,
                            const Placer& placer) {
    Table table({"REQUEST", "NEEDS", "NODE", "GPUS", "NOTE"});
    std::map<Decision::Outcome, std::size_t> counts;
    for (std::size_t index = 0; index < decisions.size(); ++index) {
        const Decision& decision = decisions[index];
        ++counts[decision.outcome];
        std::string note;
        if (decision.outcome == Decision::Outcome::full) note = "full; would wait for " + placer.id(decision.node);
        if (decision.outcome == Decision::Outcome::infeasible) note = "infeasible; no node could hold it";
        table.add({std::to_string(index + 1), describe(Placer::request_of(*requests[index].shape)),
                   decision.placed() ? placer.id(decision.node) : "-", fmt::format("{}", fmt::join(decision.gpus, ",")),
                   note});
    }
    using enum Decision::Outcome;
    return (table.empty() ? "" : table.text() + "\n") +
           fmt::format("{} placed, {} full, {} infeasible\n", counts[placed], counts[full], counts[infeasible]);
}

int place(const Arguments& arguments) {
    const Config config = read_config(arguments.text("config"));
    Catalog catalog(arguments.plugin_path(config.plugin_dirs));
    Placer placer(blueprints_of(config, catalog, Scope::policy).policy, {.seed = arguments.whole_number("seed", 0)});
    Snapshot snapshot = read_snapshot(arguments.text("snapshot"), config.rules);
    for (Node& node : snapshot.nodes) placer.add(std::move(node));
    const std::vector<PlacementRequest> requests = read_requests(arguments.text("requests"), placer);

    std::vector<Decision> decisions;
    decisions.reserve(requests.size());
    const auto start = std::chrono::steady_clock::now();
    for (const PlacementRequest& request : requests) decisions.push_back(placer.place(*request.shape, request.options));
    const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;

    fmt::print("{}", arguments.json() ? to_json(placements_value(decisions, placer, taken.count()))
                                      : decisions_table(requests, decisions, placer));
    return 0;
}

}  // namespace

Command place_command() {
    return {.name = "place",
            .summary = "Place requests in order on the nodes of a snapshot",
            .options = {config_option(),
                        {.name = "snapshot", .value_name = "FILE", .help = "the nodes, in JSON", .required = true},
                        {.name = "requests", .value_name = "FILE", .help = "one JSON request a line", .required = true},
                        {.name = "seed", .value_name = "N", .help = "for the policy's random choices (default 0)"}},
            .run = place};
}

}  // namespace trimtab::host
