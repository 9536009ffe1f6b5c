#include "host/report/html.hpp"

#include <fmt/core.h>

#include "host/report/charts.hpp"
#include "host/report/markup.hpp"

namespace trimtab::host {
namespace {

/// A plot that would fill less of the shared axis could not be read on it.
constexpr double least_share_of_axis = 0.05;

constexpr std::string_view style_sheet = R"(
:root { color-scheme: light dark; --page: #fff; --ink: #1f2328; --faint: #59636e; --rule: #e1e5ea; --good: #116329; --bad: #b3261e }
@media (prefers-color-scheme: dark) {
  :root { --page: #14171c; --ink: #e6edf3; --faint: #9ba5b0; --rule: #2e353e; --good: #6fdd8b; --bad: #ff9492 }
}
body { max-width: 72rem; margin: 0 auto; padding: 1.5rem 1rem 3rem; font: 15px/1.45 system-ui, sans-serif;
       background: var(--page); color: var(--ink); overflow-wrap: break-word }
h1 { margin: 0 0 .3rem; font-size: 1.4rem; line-height: 1.25 }
h2 { margin: 0; font-size: 1.1rem }
p { margin: 0; color: var(--faint) }
section { margin-top: 1.8rem; break-inside: avoid }
.scroll { margin: 1.2rem 0 .5rem; overflow-x: auto }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .35rem 0 .35rem .7rem; border-bottom: 1px solid var(--rule); text-align: right }
thead th, thead td { max-width: 14rem; border-color: var(--faint); vertical-align: bottom }
tr > :first-child { position: sticky; left: 0; padding: 0 .5rem 0 0; background: var(--page); text-align: left; font-weight: 400 }
td { white-space: nowrap }
small { font-weight: 400; color: var(--faint) }
td small { display: block; white-space: normal }
.better, .worse { font-weight: 600 }
.better { color: var(--good) }
.worse { color: var(--bad) }
.legend { display: flex; flex-wrap: wrap; gap: 0 1.1rem; margin: .2rem 0 0; padding: 0; list-style: none }
.legend li { min-width: 0 }
.legend i { display: inline-block; width: .75em; height: .75em; margin-right: .4em; border-radius: 2px }
.plots { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(100%, 20rem), 1fr)); gap: .6rem 1.2rem; margin-top: .6rem }
figure { display: flex; flex-direction: column; justify-content: space-between; margin: 0; padding: 0 1.3rem 1.5rem 2.8rem }
figcaption { margin-bottom: .5rem; font-size: .9rem; font-weight: 600 }
svg { overflow: visible }
.plot { width: 100%; height: 8.5rem }
.plot line { stroke: var(--rule); shape-rendering: crispEdges }
.plot text { fill: var(--faint); font-size: 12px }
.edge { fill: none; stroke-width: 1.75; stroke-linejoin: round; vector-effect: non-scaling-stroke }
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
<style>{1}</style>
</head>
<body>
<h1>{0}</h1>
<p>Simulated by Trimtab. The figures are for {2}.</p>
{3}{4}{5}</body>
</html>
)",
                       escaped(comparison.title), style_sheet, seeds_text(comparison.base()), table_html(comparison),
                       notes_html(comparison), charts);
}

}  // namespace trimtab::host
