#include "planner/formats/placements.hpp"

#include <fmt/core.h>

#include "host/base/json.hpp"
#include "host/model/request.hpp"

namespace trimtab::planner {
namespace {

Value decision_value(const Decision& decision, const Placer& placer) {
    if (decision.placed()) {
        const auto index = [](std::uint32_t device) { return std::int64_t{device}; };
        return Value::table({{"node", placer.id(decision.node)}, {"gpus", list_of(decision.gpus, index)}});
    }
    Value value = Value::table({{"node", Value()}, {"reason", std::string(name_of(decision.outcome))}});
    if (decision.outcome == Decision::Outcome::full) value.set("queue_on", placer.id(decision.node));
    return value;
}

Value decision_value(const GangDecision& decision, const Placer& placer) {
    if (!decision.placed())
        return Value::table({{"bundles", Value()}, {"reason", std::string(name_of(decision.outcome))}});
    const auto bundle_value = [&](const Decision& bundle) { return decision_value(bundle, placer); };
    return Value::table({{"bundles", list_of(decision.bundles, bundle_value)}});
}

void read_affinity(const Field& field, const Placer& placer, PlaceOptions& options) {
    TableReader table(field);
    options.target = placer.find(table.require("node").name());
    const bool soft = table.boolean("soft", false);
    const bool spill = table.boolean("spill", false);
    table.finish();
    if (spill && !soft) table.require("spill").fail("only a soft affinity can spill; add \"soft\": true");
    options.affinity = soft ? Affinity::soft : Affinity::hard;
    if (spill) options.affinity = Affinity::spill;
}

SingleRequest read_single(TableReader& table, Placer& placer) {
    SingleRequest request{placer.intern(read_request(table))};
    if (const auto preferred = table.find("preferred")) request.options.preferred = placer.find(preferred->text());
    if (const auto affinity = table.find("affinity")) read_affinity(*affinity, placer, request.options);
    return request;
}

Placer::GangShape read_gang(TableReader& table, Placer& placer) {
    Placer::GangShape gang;
    if (const auto strategy = table.find("strategy")) gang.strategy = read_strategy(*strategy);
    std::int64_t size = 0;
    for (const Field& field : table.require("bundles").list()) {
        TableReader row(field);
        const Demand demand = read_demand(row);
        row.finish();
        size += demand.count;
        if (size > max_gang_bundles) field.fail(fmt::format("a gang has at most {} bundles", max_gang_bundles));
        gang.bundles.push_back({placer.intern(demand.request), demand.count});
    }
    return gang;
}

}  // namespace

PlacementRequest read_placement_request(const Field& field, Placer& placer) {
    TableReader table(field);
    const bool is_gang = table.find("bundles") || table.find("strategy");
    PlacementRequest request = is_gang ? PlacementRequest(read_gang(table, placer)) : read_single(table, placer);
    table.finish();
    return request;
}

PlacementReply answer(const PlacementRequest& request, Placer& placer) {
    if (const auto* single = std::get_if<SingleRequest>(&request)) return placer.place(*single->shape, single->options);
    return placer.place(std::get<Placer::GangShape>(request));
}

Value placements_value(const std::vector<PlacementReply>& replies, const Placer& placer, Seconds taken) {
    const auto reply_value = [&](const PlacementReply& reply) {
        return std::visit([&](const auto& decision) { return decision_value(decision, placer); }, reply);
    };
    Value value = Value::table({{"place_seconds", taken}});
    value.set("placements", list_of(replies, reply_value));
    return value;
}

}  // namespace trimtab::planner
