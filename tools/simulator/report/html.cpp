#include "tools/simulator/report/html.hpp"

#include <fmt/core.h>

#include "tools/simulator/report/charts.hpp"
#include "tools/simulator/report/markup.hpp"

namespace trimtab::tools {

extern const std::string_view common_style_sheet;

namespace {

/// A plot that would fill less of the shared axis could not be read on it.
constexpr double least_share_of_axis = 0.05;

constexpr std::string_view style_sheet = R"(
.scroll { margin: 1.2rem 0 .5rem; overflow-x: auto }
th, td { padding: .35rem 0 .35rem .7rem; border-bottom: 1px solid var(--rule); text-align: right }
thead th, thead td { max-width: 14rem; border-color: var(--faint); vertical-align: bottom }
tr > :first-child { position: sticky; left: 0; padding: 0 .5rem 0 0; background: var(--page); text-align: left; font-weight: 400 }
td { white-space: nowrap }
td small { display: block; white-space: normal }
.better, .worse { font-weight: 600 }
.better { color: var(--good) }
.worse { color: var(--bad) }
)";

/// Figures that read the same count as the same.
std::string verdict_html(const Measure& measure, double value, double base) {
    std::string text = measure.text(value);
    if (measure.better == Measure::Better::neither || text == measure.text(base)) return text;
    const bool better = (value < base) == (measure.better == Measure::Better::lower);
    return fmt::format(R"(<span class="{0}" title="{0} than the first column">{1} {2}</span>)",
                       better ? "better" : "worse", value < base ? "&darr;" : "&uarr;", text);
}

std::string range_html(const Measure& measure, const Trial& trial) {
    const auto [lowest, highest] = std::ranges::minmax_element(trial.runs, {}, measure.of);
    const std::string from = measure.text(measure.of(*lowest));
    const std::string to = measure.text(measure.of(*highest));
    return from == to ? "" : fmt::format("<small>{} to {}</small>", from, to);
}

std::string table_html(const Comparison& comparison) {
    std::string html = R"(<div class="scroll" tabindex="0"><table><thead><tr><td></td>)";
    for (const Trial& trial : comparison.trials) html += fmt::format(R"(<th scope="col">{}</th>)", escaped(trial.name));
    html += "</tr></thead><tbody>\n";
    for (const Measure& measure : compared_measures()) {
        html += fmt::format(R"(<tr><th scope="row">{}</th>)", measure.heading);
        for (const Trial& trial : comparison.trials) {
            html += fmt::format("<td>{}{}</td>",
                                verdict_html(measure, measure.mean(trial), measure.mean(comparison.base())),
                                range_html(measure, trial));
        }
        html += "</tr>\n";
    }
    return html + "</tbody></table></div>\n";
}

std::string notes_html(const Comparison& comparison) {
    std::string html;
    if (comparison.trials.size() > 1) html += "<p>Green is better than the first column, and red is worse.</p>\n";
    if (comparison.base().runs.size() > 1) {
        html += fmt::format("<p>Under a mean is its range over the seeds. The plots show seed {}.</p>\n",
                            comparison.base().first().seed);
    }
    for (const Trial& trial : comparison.trials) {
        for (const std::string& caveat : caveats(trial)) {
            html += fmt::format("<p><b>{}</b>: {}.</p>\n", escaped(trial.name), caveat);
        }
    }
    return html;
}

std::string legend_html(const std::vector<Series>& all) {
    std::string html = R"(<ul class="legend">)";
    for (const Series& series : all) {
        html += fmt::format(R"(<li><i style="background:{}"></i>{}</li>)", series.colour, escaped(series.name));
    }
    return html + "</ul>";
}

std::string chart_html(const Chart& chart, const Comparison& comparison) {
    std::string figures;
    for (std::size_t index = 0; index < chart.plots.size(); ++index) {
        const std::string& name = comparison.trials[index].name;
        const Plot& plot = chart.plots[index];
        Extent extent = chart.extent;
        const bool dwarfed = plot.peak() > 0 && plot.peak() < least_share_of_axis * extent.value;
        if (dwarfed) extent.value = plot.peak();
        figures += fmt::format("<figure><figcaption>{}{}</figcaption>{}</figure>\n", escaped(name),
                               dwarfed ? " <small>on a scale of its own</small>" : "",
                               plot_svg(plot, extent, fmt::format("{}: {}", chart.heading, name)));
    }
    return fmt::format("<section><h2>{}</h2><p>{}</p>{}\n<div class=\"plots\">\n{}</div></section>\n", chart.heading,
                       chart.meaning, legend_html(chart.plots.front().series), figures);
}

}  // namespace

std::string comparison_html(const Comparison& comparison) {
    std::string charts;
    for (const Chart& chart : charts_of(comparison)) charts += chart_html(chart, comparison);
    return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{0}</title>
<style>{6}{1}</style>
</head>
<body>
<h1>{0}</h1>
<p>Simulated by Trimtab. The figures are for {2}.</p>
{3}{4}{5}</body>
</html>
)",
                       escaped(comparison.title), style_sheet, seeds_text(comparison.base()), table_html(comparison),
                       notes_html(comparison), charts, common_style_sheet);
}

}  // namespace trimtab::tools
