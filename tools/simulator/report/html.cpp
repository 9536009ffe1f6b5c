#include "tools/simulator/report/html.hpp"

#include <fmt/core.h>

#include "tools/simulator/report/charts.hpp"
#include "tools/simulator/report/cheapest.hpp"
#include "tools/simulator/report/markup.hpp"

namespace trimtab::tools {

extern const std::string_view common_style_sheet;

namespace {

/// A plot that would fill less of the shared axis could not be read on it.
constexpr double least_share_of_axis = 0.05;

/// Where the columns would not fit, each row becomes a block of labelled figures.
constexpr std::string_view style_sheet = R"(
.cheapest { margin-top: .8rem; color: var(--ink); font-size: 1.05rem }
table { margin: 1rem 0 .5rem }
th, td { padding: .35rem 0 .35rem .7rem; border-bottom: 1px solid var(--rule); text-align: right; vertical-align: top }
thead th { border-color: var(--faint); font-weight: 400; color: var(--faint); vertical-align: bottom }
tr > :first-child { padding-left: 0; text-align: left }
tbody th, figcaption { overflow-wrap: anywhere }
td > span { white-space: nowrap }
table small { display: block }
.better, .worse { font-weight: 600 }
.better { color: var(--good) }
.worse { color: var(--bad) }
@media (max-width: 60rem) {
  table, tbody { display: block }
  thead { display: none }
  tr { display: grid; grid-template-columns: repeat(auto-fill, minmax(6.3rem, 1fr)); gap: .35rem .5rem; padding: .6rem 0;
       border-top: 1px solid var(--rule) }
  th, td { padding: 0; border: 0; text-align: left }
  th { grid-column: 1 / -1 }
  td > span { white-space: normal }
  td::before { content: attr(data-label); display: block; font-size: .8rem; color: var(--faint) }
}
)";

/// What the others are marked against: the first that can be compared. Null if there is none.
const Trial* reference_of(const Comparison& comparison) {
    const auto found = std::ranges::find_if(comparison.trials, is_comparable);
    return found == comparison.trials.end() ? nullptr : &*found;
}

/// Figures that read the same count as the same.
std::string figure_html(const Measure& measure, const Trial& trial, const Trial* reference) {
    std::string plain = fmt::format("<span>{}</span>", measure.text(trial));
    if (reference == nullptr || measure.better == Measure::Better::neither) return plain;
    const double value = measure.mean(trial);
    const double base = measure.mean(*reference);
    const bool better = (value < base) == (measure.better == Measure::Better::lower);
    if (measure.text(value) == measure.text(base) || (better && !is_comparable(trial))) return plain;
    return fmt::format(R"(<span class="{0}">{1}</span><small>{0}</small>)", better ? "better" : "worse",
                       measure.text(trial));
}

std::string range_html(const Measure& measure, const Trial& trial) {
    const auto [lowest, highest] = std::ranges::minmax_element(trial.runs, {}, measure.of);
    const std::string from = measure.text(measure.of(*lowest));
    const std::string to = measure.text(measure.of(*highest));
    return from == to ? "" : fmt::format("<small>{} to {}</small>", from, to);
}

std::string row_html(const Trial& trial, const Trial* reference) {
    std::string html = fmt::format(R"(<tr><th scope="row">{})", escaped(trial.name));
    for (const std::string& caveat : caveats(trial)) html += fmt::format("<small>{}</small>", caveat);
    html += "</th>";
    for (const Measure& measure : compared_measures()) {
        html += fmt::format(R"(<td data-label="{}">{}{}</td>)", measure.heading, figure_html(measure, trial, reference),
                            range_html(measure, trial));
    }
    return html + "</tr>\n";
}

/// A row for each configuration, so that any number of them fits the page's width.
std::string table_html(const Comparison& comparison) {
    const std::string cheapest = cheapest_text(comparison);
    std::string html = cheapest.empty() ? "" : fmt::format("<p class=\"cheapest\">{}</p>\n", escaped(cheapest));
    html += R"(<table><thead><tr><th scope="col">Configuration</th>)";
    for (const Measure& measure : compared_measures())
        html += fmt::format(R"(<th scope="col">{}</th>)", measure.heading);
    html += "</tr></thead><tbody>\n";
    for (const Trial& trial : comparison.trials) html += row_html(trial, reference_of(comparison));
    return html + "</tbody></table>\n";
}

std::string notes_html(const Comparison& comparison) {
    std::string html;
    if (const Trial* reference = reference_of(comparison); reference != nullptr && comparison.trials.size() > 1) {
        html += fmt::format("<p>Better and worse are against <b>{}</b>.{}</p>\n", escaped(reference->name),
                            std::ranges::all_of(comparison.trials, is_comparable)
                                ? ""
                                : " One that is unpriced or left work undone is never marked as better.");
    }
    if (comparison.base().runs.size() > 1) {
        html += fmt::format("<p>Under a mean is its range over the seeds. The plots show seed {}.</p>\n",
                            comparison.base().first().seed);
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
