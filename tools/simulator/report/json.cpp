#include "tools/simulator/report/json.hpp"

#include <array>
#include <cmath>

#include "host/base/json.hpp"

namespace trimtab::tools {
namespace {

/// Drops the noise that the clock's rounding leaves.
double rounded(double value, double parts = 1e3) {
    return std::round(value * parts) / parts;
}

Value figure_value(const Measure& measure, double value) {
    if (measure.unit == Measure::Unit::count && std::trunc(value) == value) return static_cast<std::int64_t>(value);
    return rounded(value, measure.unit == Measure::Unit::time ? 1e3 : 1e6);
}

Value moment_value(const Moment& moment) {
    return Value::table({{"time_s", rounded(moment.time)},
                         {"kind", std::string(name_of(moment.kind))},
                         {"subject", moment.subject},
                         {"count", moment.count},
                         {"detail", moment.detail}});
}

Value type_value(const TypeOutcome& type) {
    return Value::table({{"type", type.name},
                         {"launches", type.launches},
                         {"failed_launches", type.failed_launches},
                         {"completed", type.completed},
                         {"host_hours", rounded(type.host_hours, 1e6)},
                         {"cost", type.price ? Value(rounded(type.cost(), 1e6)) : Value()}});
}

const char* name_of(SimulationOutcome::Ending ending) {
    return std::array{"done", "time_up", "stalled"}.at(static_cast<std::size_t>(ending));
}

Value run_value(const SimulationOutcome& run) {
    Value value = Value::table({{"seed", static_cast<std::int64_t>(run.seed)}, {"ending", name_of(run.ending)}});
    for (const Measure& measure : all_measures()) {
        value.set(std::string(measure.key), figure_value(measure, measure.of(run)));
    }
    return value;
}

Value trial_value(const Trial& trial) {
    const SimulationOutcome& first = trial.first();
    const auto worst = std::ranges::max_element(trial.runs, {}, &SimulationOutcome::ending);
    Value value = Value::table({{"name", trial.name},
                                {"seed", static_cast<std::int64_t>(first.seed)},
                                {"ending", name_of(worst->ending)},
                                {"runs", list_of(trial.runs, run_value)},
                                {"types", list_of(first.types, type_value)},
                                {"timeline", list_of(first.timeline, moment_value)},
                                {"timeline_cut", first.timeline_cut}});
    Value shares = Value::table();
    for (const auto& [resource, share] : first.shares_used) shares.set(resource, rounded(share, 1e6));
    value.set("utilisation_by_resource", std::move(shares));
    for (const Measure& measure : all_measures()) {
        value.set(std::string(measure.key), figure_value(measure, measure.mean(trial)));
    }
    return value;
}

}  // namespace

std::string comparison_json(const Comparison& comparison) {
    Value value = trial_value(comparison.base());
    value.set("placement", comparison.placement);
    value.set("variants", list_of(std::span(comparison.trials).subspan(1), trial_value));
    return to_json(value);
}

}  // namespace trimtab::tools
