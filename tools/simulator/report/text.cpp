#include "tools/simulator/report/text.hpp"

#include <fmt/color.h>

#include "host/base/table.hpp"
#include "tools/simulator/report/cheapest.hpp"
#include "tools/simulator/words.hpp"

namespace trimtab::tools {
namespace {

fmt::terminal_color colour_of(Moment::Kind kind) {
    using enum Moment::Kind;
    using enum fmt::terminal_color;
    switch (kind) {
        case arrive:
        case change: return magenta;
        case launch: return cyan;
        case skip:
        case unmet: return yellow;
        case join:
        case finish: return green;
        case replace:
        case move:
        case terminate: return blue;
        default: return red;
    }
}

std::string paint(std::string_view text, const fmt::text_style& look, TextStyle style) {
    return style.colour && !text.empty() ? fmt::format(look, "{}", text) : std::string(text);
}

std::string subject_text(const Moment& moment) {
    using enum Moment::Kind;
    switch (moment.kind) {
        case arrive:
        case skip: return moment.subject;
        case move:
        case lose: return fmt::format("{} on {}", counted(moment.count, "task"), moment.subject);
        case finish: return counted(moment.count, "task");
        case change:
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
        const std::string detail = moment.detail.empty() ? "" : "  " + printable(moment.detail);
        text +=
            fmt::format("  {}  {}  {:<{}}{}\n",
                        paint(fmt::format("{:>{}}", clock_text(moment.time), clock_width), fmt::emphasis::faint, style),
                        paint(fmt::format("{:<9}", name_of(moment.kind)), fmt::fg(colour_of(moment.kind)), style),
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

std::string run_text(const SimulationOutcome& outcome) {
    return fmt::format("  {} of {} completed in {}, with {} at the peak and {} at the end.\n", outcome.completed,
                       counted(outcome.submitted, "task"), time_text(outcome.duration),
                       counted(outcome.peak_workers, "worker"), outcome.final_workers);
}

/// A column for each configuration, since there are usually fewer of those than figures.
std::string figures_table(const Comparison& comparison) {
    std::vector<std::string> headings{""};
    for (const Trial& trial : comparison.trials) headings.push_back(trial.name);
    Table table(std::move(headings));
    for (const Measure& measure : compared_measures()) {
        std::vector<std::string> row{fmt::format("  {}", measure.heading)};
        for (const Trial& trial : comparison.trials) row.push_back(measure.text(trial));
        table.add(std::move(row));
    }
    return table.text();
}

std::string caveats_text(const Comparison& comparison) {
    std::string text;
    for (const Trial& trial : comparison.trials) {
        for (const std::string& caveat : caveats(trial))
            text += fmt::format("  {}: {}.\n", printable(trial.name), caveat);
    }
    return text.empty() ? text : "\n" + text;
}

}  // namespace

std::string comparison_text(const Comparison& comparison, TextStyle style) {
    const auto heading = [&](const std::string& text) {
        return paint(printable(text), fmt::emphasis::bold, style) + "\n\n";
    };
    const Trial& base = comparison.base();
    const SimulationOutcome& run = base.first();
    const bool alone = comparison.trials.size() == 1 && base.runs.size() == 1;
    const std::string cheapest = printable(cheapest_text(comparison));
    return heading(comparison.title) +
           (alone ? "" : heading(fmt::format("Timeline: {}, seed {}", base.name, run.seed))) +
           timeline_text(run, style) + "\n" + types_table(run) + run_text(run) + "\n" +
           heading("Figures for " + seeds_text(base)) + figures_table(comparison) + "\n  " +
           placement_text(comparison) + "\n" + caveats_text(comparison) +
           (cheapest.empty() ? "" : "\n  " + cheapest + "\n");
}

}  // namespace trimtab::tools
