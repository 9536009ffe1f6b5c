#include "host/formats/placements.hpp"

#include "host/formats/json.hpp"
#include "host/formats/request.hpp"

namespace trimtab::host {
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

}  // namespace

PlacementRequest read_placement_request(const Field& field, Placer& placer) {
    TableReader table(field);
    const Request request = read_request(table);
    const std::optional<Field> preferred = table.find("preferred");
    table.finish();
    return {placer.intern(request), {.preferred = preferred ? placer.find(preferred->text()) : no_index}};
}

Value placements_value(const std::vector<Decision>& decisions, const Placer& placer, Seconds taken) {
    Value value = Value::table({{"place_seconds", taken}});
    value.set("placements",
              list_of(decisions, [&](const Decision& decision) { return decision_value(decision, placer); }));
    return value;
}

}  // namespace trimtab::host
