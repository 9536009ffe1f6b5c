#include "tools/simulator/trace_workload.hpp"

#include <fmt/format.h>

#include <array>

#include "host/base/table.hpp"
#include "planner/placement/placer.hpp"
#include "tools/simulator/words.hpp"
#include "tools/traces/csv_trace.hpp"
#include "tools/traces/recording.hpp"

namespace trimtab::tools {
namespace {

/// Which part of a trace is replayed, when, and how fast.
struct Window {
    Seconds from;
    Seconds until;
    Seconds start;
    double scale;

    explicit Window(TableReader& table)
        : from(table.number("from_s", 0)),
          until(table.number("until_s", Field::no_maximum, from)),
          start(table.number("start_s", 0, 0, max_scenario_time)),
          scale(table.number("time_scale", 1, 1e-9, 1e9)) {}

    /// Work that straddles an edge is cut there, so the window holds the load that the trace had.
    std::optional<Trace::Job> cut(Trace::Job job) const {
        const Seconds end = job.arrival + job.duration;
        if (job.arrival >= until || (job.arrival < from && end <= from)) return std::nullopt;
        if (job.arrival < from || end > until) job.duration = std::min(end, until) - std::max(job.arrival, from);
        job.arrival = start + std::max(job.arrival - from, 0.0) * scale;
        job.duration *= scale;
        return job;
    }
};

struct Burst {
    Arrival arrival;
    std::int64_t copies = 1;
};

std::shared_ptr<const Work> work_of(const Trace::Shape& shape, const Field& file) {
    if (shape.kind != Trace::Kind::gang) {
        const auto kind = shape.kind == Trace::Kind::actor ? Work::Kind::actor : Work::Kind::task;
        return std::make_shared<Work>(Work{.kind = kind, .request = shape.requests.front().first});
    }
    Work gang{.kind = Work::Kind::gang, .strategy = shape.strategy};
    std::int64_t bundles = 0;
    for (const auto& [request, count] : shape.requests) {
        gang.bundles.push_back({request, count});
        bundles += count;
        if (bundles > max_gang_bundles) file.fail(fmt::format("holds a gang of over {} bundles", max_gang_bundles));
    }
    return std::make_shared<Work>(std::move(gang));
}

std::vector<Burst> bursts_of(const Trace& trace, const Window& window, const Field& file) {
    std::map<const Trace::Shape*, std::shared_ptr<const Work>> works;
    std::vector<Burst> bursts;
    std::int64_t next_number = 0;
    for (const Trace::Job& whole : trace.jobs) {
        const std::int64_t number = std::exchange(next_number, next_number + whole.copies);
        const std::optional<Trace::Job> job = window.cut(whole);
        if (!job) continue;
        if (std::max(job->arrival, job->duration) > max_scenario_time) {
            file.fail(fmt::format("the work that arrives at {} goes past 366 days; set from_s, until_s or time_scale",
                                  whole.arrival));
        }
        std::shared_ptr<const Work>& work = works[job->shape];
        if (!work) work = work_of(*job->shape, file);
        bursts.push_back({{job->arrival, work, job->duration, number}, job->copies});
    }
    if (bursts.empty()) file.fail(trace.jobs.empty() ? "holds no work" : "holds no work between from_s and until_s");
    std::ranges::stable_sort(bursts, {}, [](const Burst& burst) { return burst.arrival.time; });
    return bursts;
}

/// Naming the resources shows up a column that was mistaken for one.
std::string summary_of(const Trace& trace, std::int64_t jobs, const Field& file) {
    std::set<std::string_view> resources;
    for (const Trace::Shape& shape : trace.shapes) {
        for (const auto& [request, count] : shape.requests) {
            for (const auto& [name, amount] : request.resources) resources.insert(name);
        }
    }
    std::string summary = fmt::format("{} of {} from {}", counted(jobs, "request"), fmt::join(resources, ", "),
                                      file.path().filename().native());
    for (const std::string& remark : trace.remarks) summary += ", " + remark;
    return printable(summary);
}

Workload replay(const Trace& trace, const Window& window, const Field& file) {
    const auto bursts = std::make_shared<const std::vector<Burst>>(bursts_of(trace, window, file));
    std::int64_t jobs = 0;
    for (const Burst& burst : *bursts) {
        jobs += burst.copies;
        if (jobs > max_scenario_tasks) file.fail(fmt::format("holds more than {} tasks", max_scenario_tasks));
    }
    const auto open = [bursts](std::uint64_t /*seed*/) -> Arrivals {
        return [bursts, next = bursts->begin(), given = std::int64_t{0}]() mutable -> std::optional<Arrival> {
            if (next == bursts->end()) return std::nullopt;
            Arrival arrival = next->arrival;
            arrival.number += given;
            if (++given == next->copies) {
                given = 0;
                ++next;
            }
            return arrival;
        };
    };
    return {.summary = summary_of(trace, jobs, file), .tasks = jobs, .open = open};
}

}  // namespace

Workload read_trace_workload(TableReader& table) {
    constexpr std::array<std::string_view, 2> marks{".", ","};
    const Field file = table.require("file");
    const Window window(table);
    CsvTraceOptions options;
    if (const auto ignore = table.find("ignore")) options.ignore = ignore->texts();
    if (const auto mark = table.find("decimal_mark")) options.decimal_mark = marks.at(mark->choice(marks)).front();
    if (const auto label = table.find("gpu_label")) options.gpu_label = label->name();
    options.keep_unscheduled = table.boolean("keep_unscheduled", false);
    // A misspelt key may be the reason for whatever the file would be blamed for.
    table.finish();
    return replay(read_csv_trace(file.path(), options), window, file);
}

Workload read_recording_workload(TableReader& table) {
    const Field file = table.require("file");
    const Window window(table);
    table.finish();
    return replay(read_recording(file.path()), window, file);
}

}  // namespace trimtab::tools
