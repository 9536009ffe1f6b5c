#include "tools/simulator/generated.hpp"

#include <fmt/core.h>

#include <cmath>
#include <numbers>
#include <random>

#include "host/model/describe.hpp"
#include "host/model/request.hpp"
#include "planner/placement/placer.hpp"
#include "tools/simulator/event_queue.hpp"
#include "tools/simulator/words.hpp"

namespace trimtab::tools {
namespace {

constexpr Seconds an_hour = 3600;
constexpr Seconds a_day = 24 * an_hour;

/// From 0 to below 1. The standard distributions differ between libraries; the engine does not.
double draw_share(std::mt19937_64& random) {
    return std::ldexp(static_cast<double>(random() >> 11), -53);
}

/// A number, or `[least, most]`.
struct Range {
    double least = 0;
    double most = 0;

    double at(double share) const { return least == most ? least : least + (most - least) * share; }
};

Range read_range(const Field& field, double maximum) {
    if (field.kind() != Value::Kind::list) {
        const double value = field.number(0, maximum);
        return {value, value};
    }
    const std::vector<Field> ends = field.list();
    if (ends.size() != 2) field.fail("expected a number, or [least, most]");
    const double least = ends[0].number(0, maximum);
    return {least, ends[1].number(least, maximum)};
}

/// When work arrives.
struct Timing {
    /// Gives each time in turn, counted from the workload's start, and then `never`. A copy begins again.
    std::function<Seconds(std::mt19937_64&)> next;
    std::optional<std::int64_t> total;
    std::string words;
};

/// A number that arrive at once or evenly over a time, perhaps again and again.
Timing read_bursts(TableReader& table, Seconds over) {
    const std::int64_t count = table.integer("count", 1, 0, max_count);
    const std::int64_t bursts = table.integer("bursts", 1, 1, max_scenario_tasks);
    const std::optional<Field> period = bursts > 1 ? table.require("every_s") : table.find("every_s");
    const Seconds every = period ? period->number(over, max_scenario_time) : 0;
    if (period && !table.find("bursts")) period->fail("needs `bursts`, to say how many there are");
    if (every * static_cast<double>(bursts - 1) > max_scenario_time) period->fail("the bursts must fit in 366 days");
    if (count > max_scenario_tasks / bursts) {
        table.field().fail(fmt::format("a scenario has at most {} tasks", max_scenario_tasks));
    }

    std::string words = over > 0 ? " over " + time_text(over) : "";
    if (bursts > 1) words = fmt::format(" in {} bursts{}, one every {}", bursts, words, time_text(every));
    const auto next = [=, given = std::int64_t{0}](std::mt19937_64&) mutable {
        if (given == count * bursts) return never;
        const auto [burst, rank] = std::div(given++, count);
        return every * static_cast<double>(burst) + over * (static_cast<double>(rank) / static_cast<double>(count));
    };
    return {next, count * bursts, words};
}

/// A Poisson process whose rate follows the day, made by thinning one at the peak rate.
Timing read_cycle(TableReader& table, const Field& per_hour) {
    const Range rate = read_range(per_hour, max_scenario_tasks * an_hour);
    const Seconds over = table.require("over_s").number(0, max_scenario_time);
    const Seconds cycle = table.number("cycle_s", a_day, 1, max_scenario_time);
    const Seconds peak = table.number("peak_s", cycle / 2, 0, max_scenario_time);
    if (rate.at(0.5) * over / an_hour > max_scenario_tasks) {
        per_hour.fail(fmt::format("a scenario has at most {} tasks", max_scenario_tasks));
    }

    const auto next = [=, time = 0.0](std::mt19937_64& random) mutable {
        while (rate.most > 0) {
            time -= std::log1p(-draw_share(random)) * an_hour / rate.most;
            if (time >= over) break;
            const double height = (1 + std::cos(2 * std::numbers::pi * (time - peak) / cycle)) / 2;
            if (draw_share(random) * rate.most < rate.at(height)) return time;
        }
        return never;
    };
    const std::string from = rate.least < rate.most ? fmt::format("{:g} to ", rate.least) : "";
    return {next, std::nullopt, fmt::format(", {}{:g} an hour for {}", from, rate.most, time_text(over))};
}

Workload read_generated(TableReader& table, Work work, const std::string& noun, const std::string& shape) {
    const Seconds start = table.number("start_s", 0, 0, max_scenario_time);
    const std::optional<Field> per_hour = table.find("per_hour");
    const Timing timing =
        per_hour ? read_cycle(table, *per_hour) : read_bursts(table, table.number("over_s", 0, 0, max_scenario_time));
    const bool endless = work.kind == Work::Kind::actor && !table.find("duration_s");
    const Range duration = endless ? Range{never, never} : read_range(table.require("duration_s"), max_scenario_time);

    const auto open = [=, shared = std::make_shared<const Work>(std::move(work))](std::uint64_t seed) -> Arrivals {
        return [=, next = timing.next, random = std::mt19937_64(seed),
                given = std::int64_t{0}]() mutable -> std::optional<Arrival> {
            const Seconds time = next(random);
            if (time == never) return std::nullopt;
            return Arrival{start + time, shared, duration.at(draw_share(random)), given++};
        };
    };
    const std::string how_many = timing.total ? counted(*timing.total, noun) : noun + "s";
    return {.summary = fmt::format("{} of {}{}", how_many, shape, timing.words), .tasks = timing.total, .open = open};
}

Workload read_singles(TableReader& table, Work::Kind kind, const std::string& noun) {
    const Request request = read_request(table);
    return read_generated(table, {kind, request}, noun, describe(request));
}

}  // namespace

Workload read_tasks(TableReader& table) {
    return read_singles(table, Work::Kind::task, "task");
}

Workload read_actors(TableReader& table) {
    return read_singles(table, Work::Kind::actor, "actor");
}

Workload read_gangs(TableReader& table) {
    Work work{.kind = Work::Kind::gang};
    if (const auto strategy = table.find("strategy")) work.strategy = read_strategy(*strategy);
    const Field bundles = table.require("bundles");
    std::int64_t size = 0;
    std::string shape;
    for (const Field& item : bundles.list()) {
        TableReader row(item);
        const Demand& bundle =
            work.bundles.emplace_back(Demand{read_request(row), row.integer("count", 1, 1, max_gang_bundles)});
        row.finish();
        size += bundle.count;
        shape += fmt::format("{} x {}, ", bundle.count, describe(bundle.request));
    }
    if (size == 0 || size > max_gang_bundles) bundles.fail(fmt::format("a gang has 1 to {} bundles", max_gang_bundles));
    shape += name_of(work.strategy);
    return read_generated(table, std::move(work), "gang", shape);
}

}  // namespace trimtab::tools
