#include "tools/simulator/report/charts.hpp"

#include <array>

namespace trimtab::tools {
namespace {

// Okabe and Ito's colours, which stay distinct to the colour-blind.
constexpr std::string_view blue = "#0072b2";
constexpr std::string_view orange = "#e69f00";
constexpr std::string_view green = "#009e73";
constexpr std::string_view purple = "#cc79a7";
constexpr std::string_view sky = "#56b4e9";
constexpr std::string_view red = "#d55e00";
constexpr std::string_view yellow = "#f0e442";
constexpr std::string_view grey = "#8c959f";
constexpr std::array type_colours{blue, orange, green, purple, sky, red, yellow};

/// How to draw one series from any run.
struct Line {
    std::string name;
    std::string_view colour;
    std::function<double(const SimulationOutcome&, const Sample&)> value;
};

template <class Number>
Line line_of(std::string name, std::string_view colour, Number Sample::*member) {
    return {std::move(name), colour,
            [member](const SimulationOutcome&, const Sample& sample) { return static_cast<double>(sample.*member); }};
}

Line hosts_line(std::string name, std::string_view colour, std::vector<std::string> types) {
    return {std::move(name), colour, [types = std::move(types)](const SimulationOutcome& run, const Sample& sample) {
                std::int64_t hosts = 0;
                for (const auto& [type, count] : sample.hosts) {
                    if (std::ranges::find(types, run.types[type].name) != types.end()) hosts += count;
                }
                return static_cast<double>(hosts);
            }};
}

/// A type has one colour in every trial. Once the colours run out, the least used types share a series.
std::vector<Line> type_lines(const Comparison& comparison) {
    std::map<std::string, double> hours;
    for (const Trial& trial : comparison.trials) {
        for (const TypeOutcome& type : trial.first().types) {
            if (type.launches > 0) hours[type.name] += type.host_hours;
        }
    }
    std::vector<std::string> names;
    names.reserve(hours.size());
    for (const auto& [name, used] : hours) names.push_back(name);
    std::ranges::stable_sort(names, std::greater{}, [&](const std::string& name) { return hours.at(name); });

    std::vector<Line> lines;
    for (const std::string& name : std::span(names).first(std::min(names.size(), type_colours.size()))) {
        lines.push_back(hosts_line(name, type_colours.at(lines.size()), {name}));
    }
    names.erase(names.begin(), names.begin() + std::ssize(lines));
    if (!names.empty()) lines.push_back(hosts_line("other types", grey, names));
    return lines;
}

Plot plot_of(const SimulationOutcome& run, const std::vector<Line>& lines, bool stacked) {
    Plot plot{.stacked = stacked};
    for (const Sample& sample : run.history) plot.times.push_back(sample.time);
    for (const Line& line : lines) {
        Series& series = plot.series.emplace_back(Series{line.name, line.colour});
        for (const Sample& sample : run.history) series.values.push_back(line.value(run, sample));
    }
    return plot;
}

}  // namespace

std::vector<Chart> charts_of(const Comparison& comparison) {
    const auto draw = [&](Chart chart, const std::vector<Line>& lines, bool stacked = false) {
        for (const Trial& trial : comparison.trials) {
            const Plot& plot = chart.plots.emplace_back(plot_of(trial.first(), lines, stacked));
            chart.extent.time = std::max(chart.extent.time, trial.first().duration);
            chart.extent.value = std::max(chart.extent.value, plot.peak());
        }
        return chart;
    };
    return {draw({"Demand", "Tasks at each time."},
                 {line_of("waiting", orange, &Sample::waiting), line_of("running", blue, &Sample::running)}),
            draw({"Nodes by type", "Machines being paid for, stacked. Those still booting count."},
                 type_lines(comparison), true),
            draw({.heading = "Cost", .meaning = "Spent so far.", .extent = {.whole_values = false}},
                 {line_of("cost", green, &Sample::cost)}),
            draw({"Failures", "Counted from the start."}, {line_of("failed launches", red, &Sample::failed_launches),
                                                           line_of("tasks restarted", purple, &Sample::restarted)})};
}

}  // namespace trimtab::tools
