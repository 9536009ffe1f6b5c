#include "host/simulation/workload.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>
#include <random>

#include "host/formats/request.hpp"
#include "host/model/describe.hpp"
#include "host/simulation/words.hpp"

namespace trimtab::host {
namespace {

/// A number, or `[least, most]` for any between the two.
struct TimeRange {
    Seconds least = 0;
    Seconds most = 0;

    /// The standard distributions differ between libraries; the engine does not.
    Seconds draw(std::mt19937_64& random) const {
        return least + (most - least) * std::ldexp(static_cast<double>(random()), -64);
    }
};

TimeRange read_time_range(const Field& field) {
    if (field.kind() != Value::Kind::list) {
        const Seconds time = field.number(0, max_scenario_time);
        return {time, time};
    }
    const std::vector<Field> ends = field.list();
    if (ends.size() != 2) field.fail("expected a number, or [least, most]");
    const Seconds least = ends[0].number(0, max_scenario_time);
    return {least, ends[1].number(least, max_scenario_time)};
}

/// Equal tasks that arrive at once, or evenly over a time.
struct Batch {
    Demand demand;
    Seconds start = 0;
    Seconds over = 0;
    TimeRange duration;

    Arrivals operator()(std::uint64_t seed) const {
        return [batch = *this, random = std::mt19937_64(seed), given = std::int64_t{0}]() mutable {
            if (given == batch.demand.count) return std::optional<Arrival>();
            const double share = static_cast<double>(given++) / static_cast<double>(batch.demand.count);
            return std::optional(
                Arrival{batch.start + batch.over * share, &batch.demand.request, batch.duration.draw(random)});
        };
    }
};

Workload read_batch(TableReader& table) {
    const Batch batch{.demand = read_demand(table),
                      .start = table.number("start_s", 0, 0, max_scenario_time),
                      .over = table.number("over_s", 0, 0, max_scenario_time),
                      .duration = read_time_range(table.require("duration_s"))};
    std::string summary = fmt::format("{} of {}", counted(batch.demand.count, "task"), describe(batch.demand.request));
    if (batch.over > 0) summary += " over " + time_text(batch.over);
    return {.summary = summary, .tasks = batch.demand.count, .open = batch};
}

constexpr std::array<std::string_view, 1> kind_names{"tasks"};
constexpr std::array kind_readers{read_batch};

}  // namespace

Workload read_workload(const Field& field) {
    TableReader table(field);
    const std::optional<Field> kind = table.find("kind");
    Workload workload = kind_readers.at(kind ? kind->choice(kind_names) : 0)(table);
    table.finish();
    workload.name = field.key();
    return workload;
}

}  // namespace trimtab::host
