#include "host/simulation/outcome_output.hpp"

#include <fmt/color.h>

#include <array>
#include <cmath>

#include "host/formats/json.hpp"
#include "host/formats/table.hpp"
#include "host/simulation/words.hpp"

namespace trimtab::host {
namespace {

struct KindLook {
    std::string_view name;
    fmt::terminal_color colour;
};

const KindLook& look_of(Moment::Kind kind) {
    using enum fmt::terminal_color;
    static constexpr std::array<KindLook, 10> looks{{{"arrive", magenta},
                                                     {"launch", cyan},
                                                     {"fail", red},
                                                     {"skip", yellow},
                                                     {"join", green},
                                                     {"unmet", yellow},
                                                     {"lose", red},
                                                     {"finish", green},
                                                     {"terminate", blue},
                                                     {"alarm", red}}};
    return looks.at(static_cast<std::size_t>(kind));
}

const char* name_of(SimulationOutcome::Ending ending) {
    return std::array{"done", "time_up", "stalled"}.at(static_cast<std::size_t>(ending));
}

/// Drops the noise that the clock's rounding leaves.
double rounded(double value, double parts = 1e3) {
    return std::round(value * parts) / parts;
}

Value moment_value(const Moment& moment) {
    return Value::table({{"time_s", rounded(moment.time)},
                         {"kind", std::string(look_of(moment.kind).name)},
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

std::string paint(std::string_view text, const fmt::text_style& look, TextStyle style) {
    return style.colour && !text.empty() ? fmt::format(look, "{}", text) : std::string(text);
}

std::string subject_text(const Moment& moment) {
    using enum Moment::Kind;
    switch (moment.kind) {
        case arrive:
        case skip: return moment.subject;
        case unmet: return fmt::format("{} of {}", counted(moment.count, "task"), moment.subject);
        case lose: return fmt::format("{} on {}", counted(moment.count, "task"), moment.subject);
        case finish: return counted(moment.count, "task");
        case alarm: return "";
        default: return fmt::format("{} x {}", moment.count, moment.subject);
    }
}

std::string timeline_text(const SimulationOutcome& outcome, TextStyle style) {
    const auto shown = std::span(outcome.timeline).first(std::min(outcome.timeline.size(), style.max_moments));
    std::size_t clock_width = 0;
    std::size_t subject_width = 0;
    for (const Moment& moment : shown) {
        clock_width = std::max(clock_width, clock_text(moment.time).size());
        if (moment.kind != Moment::Kind::unmet) subject_width = std::max(subject_width, subject_text(moment).size());
    }

    std::string text;
    for (const Moment& moment : shown) {
        const KindLook& look = look_of(moment.kind);
        const std::string detail = moment.detail.empty() ? "" : "  " + printable(moment.detail);
        text +=
            fmt::format("  {}  {}  {:<{}}{}\n",
                        paint(fmt::format("{:>{}}", clock_text(moment.time), clock_width), fmt::emphasis::faint, style),
                        paint(fmt::format("{:<9}", look.name), fmt::fg(look.colour), style),
                        printable(subject_text(moment)), detail.empty() ? 0 : subject_width, detail);
    }
    if (shown.size() < outcome.timeline.size()) text += "  ...and more, which --format json lists\n";
    return text;
}

std::string types_table(const SimulationOutcome& outcome) {
    Table table({"  TYPE", "LAUNCHED", "FAILED CALLS", "TASKS DONE", "HOST HOURS", "COST"});
    for (const TypeOutcome& type : outcome.types) {
        table.add({"  " + type.name, std::to_string(type.launches), std::to_string(type.failed_launches),
                   std::to_string(type.completed), fmt::format("{:.2f}", type.host_hours),
                   type.price ? fmt::format("{:.2f}", type.cost()) : "-"});
    }
    return table.empty() ? "" : table.text() + "\n";
}

std::string tasks_text(const SimulationOutcome& outcome) {
    std::string text = fmt::format("{} of {} completed", outcome.completed, outcome.submitted);
    if (outcome.restarted > 0) text += fmt::format(", {} after losing a node", counted(outcome.restarted, "restart"));
    if (outcome.ending == SimulationOutcome::Ending::time_up) text += " when the time was up";
    if (outcome.ending == SimulationOutcome::Ending::stalled) text += "; the rest made no progress, so the run stopped";
    return text;
}

std::string summary_text(const SimulationOutcome& outcome, TextStyle style) {
    const auto line = [&](std::string_view name, const std::string& text) {
        return fmt::format("  {} {}\n", paint(fmt::format("{:<10}", name), fmt::emphasis::bold, style), text);
    };
    const bool unpriced =
        std::ranges::any_of(outcome.types, [](const TypeOutcome& type) { return !type.price && type.launches > 0; });
    return line("Tasks", tasks_text(outcome)) +
           line("Waiting", fmt::format("median {}, p95 {}, longest {}", time_text(outcome.wait_median),
                                       time_text(outcome.wait_p95), time_text(outcome.wait_max))) +
           line("Workers", fmt::format("{} at the peak, {} at the end", outcome.peak_workers, outcome.final_workers)) +
           line("Cost", fmt::format("{:.2f}{}", outcome.total(&TypeOutcome::cost),
                                    unpriced ? ", without the types that have no price" : "")) +
           line("Simulated", fmt::format("{}, with seed {}", time_text(outcome.duration), outcome.seed));
}

}  // namespace

Value outcome_value(const SimulationOutcome& outcome) {
    return Value::table({{"seed", static_cast<std::int64_t>(outcome.seed)},
                         {"ending", name_of(outcome.ending)},
                         {"duration_s", rounded(outcome.duration)},
                         {"submitted", outcome.submitted},
                         {"completed", outcome.completed},
                         {"restarted", outcome.restarted},
                         {"wait_median_s", rounded(outcome.wait_median)},
                         {"wait_p95_s", rounded(outcome.wait_p95)},
                         {"wait_max_s", rounded(outcome.wait_max)},
                         {"cost", rounded(outcome.total(&TypeOutcome::cost), 1e6)},
                         {"launches", outcome.total(&TypeOutcome::launches)},
                         {"failed_launches", outcome.total(&TypeOutcome::failed_launches)},
                         {"peak_workers", outcome.peak_workers},
                         {"final_workers", outcome.final_workers},
                         {"ticks", outcome.ticks},
                         {"types", list_of(outcome.types, type_value)},
                         {"timeline", list_of(outcome.timeline, moment_value)},
                         {"timeline_cut", outcome.timeline_cut}});
}

std::string outcome_text(const SimulationOutcome& outcome, std::string_view title, TextStyle style) {
    return fmt::format("{}\n\n{}\n{}{}", paint(printable(title), fmt::emphasis::bold, style),
                       timeline_text(outcome, style), types_table(outcome), summary_text(outcome, style));
}

}  // namespace trimtab::host
