// `trimtab place`: where the policy puts each of some requests.
#include <fmt/format.h>

#include <chrono>

#include "host/base/json.hpp"
#include "host/base/table.hpp"
#include "host/config/plugin_specs.hpp"
#include "host/model/describe.hpp"
#include "host/model/request.hpp"
#include "planner/formats/placements.hpp"
#include "planner/formats/snapshot_json.hpp"
#include "planner/placement/placer.hpp"
#include "tools/cli/command.hpp"

namespace trimtab::tools {
namespace {

std::vector<PlacementRequest> read_requests(const std::string& file, Placer& placer) {
    std::vector<PlacementRequest> requests;
    read_json_lines(file, [&](const Field& line) { requests.push_back(read_placement_request(line, placer)); });
    return requests;
}

void add_row(Table& table, const std::string& name, const Placer::Shape& shape, const Decision& decision,
             const std::string& note, const Placer& placer) {
    table.add({name, describe(Placer::request_of(shape)), decision.placed() ? placer.id(decision.node) : "-",
               fmt::format("{}", fmt::join(decision.gpus, ",")), note});
}

void add_rows(Table& table, std::size_t number, const SingleRequest& request, const Decision& decision,
              const Placer& placer) {
    std::string note;
    if (decision.outcome == Decision::Outcome::full) note = "full; would wait for " + placer.id(decision.node);
    if (decision.outcome == Decision::Outcome::infeasible) {
        note = request.options.affinity == Affinity::hard ? "infeasible; its node is not running or could not hold it"
                                                          : "infeasible; no node could hold it";
    }
    add_row(table, std::to_string(number), *request.shape, decision, note, placer);
}

void add_rows(Table& table, std::size_t number, const Placer::GangShape& gang, const GangDecision& decision,
              const Placer& placer) {
    std::string note;
    if (decision.outcome == Decision::Outcome::full) note = "full; no room for all of it";
    if (decision.outcome == Decision::Outcome::infeasible) note = "infeasible; the nodes could not hold all of it";
    std::int64_t size = 0;
    for (const Placer::Bundles& bundles : gang.bundles) size += bundles.count;
    table.add({std::to_string(number), fmt::format("{} gang of {}", name_of(gang.strategy), size),
               decision.placed() ? "" : "-", "", note});
    if (!decision.placed()) return;
    std::size_t index = 0;
    for (const auto& [shape, count] : gang.bundles) {
        for (std::int64_t left = count; left > 0; --left, ++index) {
            add_row(table, fmt::format("{}.{}", number, index + 1), *shape, decision.bundles[index], "", placer);
        }
    }
}

std::string decisions_table(const std::vector<PlacementRequest>& requests, const std::vector<PlacementReply>& replies,
                            const Placer& placer) {
    Table table({"REQUEST", "NEEDS", "NODE", "GPUS", "NOTE"});
    std::map<Decision::Outcome, std::size_t> counts;
    for (std::size_t index = 0; index < replies.size(); ++index) {
        const PlacementReply& reply = replies[index];
        ++counts[std::visit([](const auto& decision) { return decision.outcome; }, reply)];
        if (const auto* single = std::get_if<SingleRequest>(&requests[index])) {
            add_rows(table, index + 1, *single, std::get<Decision>(reply), placer);
        } else {
            add_rows(table, index + 1, std::get<Placer::GangShape>(requests[index]), std::get<GangDecision>(reply),
                     placer);
        }
    }
    using enum Decision::Outcome;
    return (table.empty() ? "" : table.text() + "\n") +
           fmt::format("{} placed, {} full, {} infeasible\n", counts[placed], counts[full], counts[infeasible]);
}

int place(const Arguments& arguments) {
    const Config config = read_config(arguments.text("config"));
    PluginRegistry registry(arguments.plugin_path(config.plugin_dirs));
    Placer placer(specs_of(config, registry, Scope::policy).policy, {.seed = arguments.whole_number("seed", 0)});
    Snapshot snapshot = read_snapshot(arguments.text("snapshot"), config.rules);
    for (Node& node : snapshot.nodes) placer.add(std::move(node));
    const std::vector<PlacementRequest> requests = read_requests(arguments.text("requests"), placer);

    std::vector<PlacementReply> decisions;
    decisions.reserve(requests.size());
    const auto start = std::chrono::steady_clock::now();
    for (const PlacementRequest& request : requests) decisions.push_back(answer(request, placer));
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

}  // namespace trimtab::tools
