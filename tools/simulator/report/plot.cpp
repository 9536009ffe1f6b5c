#include "tools/simulator/report/plot.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "tools/simulator/report/markup.hpp"

namespace trimtab::tools {
namespace {

/// The width and height of the curves' own coordinates.
constexpr double canvas = 1000;
/// As many labels as fit a phone.
constexpr int most_steps = 5;

struct Axis {
    double step = 1;
    double end = 1;
    double unit = 1;
    std::string_view suffix;

    double share(double value) const { return value / end; }
    int steps() const { return static_cast<int>(end / step + 1e-9); }
    std::string label(int index) const { return index == 0 ? "0" : fmt::format("{:g}{}", index * step / unit, suffix); }
};

/// The least of 1, 2, 5, 10, 20 and so on, or of their fractions, that is at least this.
double round_step(double least) {
    const double decade = std::pow(10, std::floor(std::log10(least)));
    for (const double factor : {1, 2, 5}) {
        if (factor * decade >= least) return factor * decade;
    }
    return 10 * decade;
}

Axis value_axis(Extent extent) {
    const double peak = extent.value > 0 ? extent.value : 1;
    const double step = std::max(round_step(peak / most_steps), extent.whole_values ? 1.0 : 0.0);
    const double end = std::ceil(peak / step) * step;
    if (step >= 1e6) return {step, end, 1e6, "M"};
    if (step >= 1e3) return {step, end, 1e3, "k"};
    return {step, end};
}

Axis time_axis(Seconds duration) {
    constexpr Seconds minute = 60;
    constexpr Seconds hour = 3600;
    constexpr Seconds day = 86'400;
    const Seconds end = std::max(duration, 1.0);
    const Seconds least = end / most_steps;
    const auto in_units = [&](Seconds unit, std::string_view suffix) {
        return Axis{unit * std::max(1.0, round_step(least / unit)), end, unit, suffix};
    };
    if (least <= 20) return in_units(1, " s");
    if (least <= 20 * minute) return in_units(minute, " min");
    if (least <= 30 * minute) return {30 * minute, end, hour, " h"};
    if (least <= 20 * hour) return in_units(hour, " h");
    return in_units(day, " d");
}

std::string axes_svg(const Axis& across, const Axis& up) {
    std::string svg;
    for (int index = 0; index <= up.steps(); ++index) {
        svg += fmt::format(R"(<line x2="100%" y1="{0:.1f}%" y2="{0:.1f}%"/>)"
                           R"(<text x="-7" y="{0:.1f}%" dy="4" text-anchor="end">{1}</text>)",
                           100 * (1 - up.share(index * up.step)), up.label(index));
    }
    for (int index = 0; index <= across.steps(); ++index) {
        svg += fmt::format(R"(<line x1="{0:.1f}%" x2="{0:.1f}%" y2="100%"/>)"
                           R"(<text x="{0:.1f}%" y="100%" dy="17" text-anchor="middle">{1}</text>)",
                           100 * across.share(index * across.step), across.label(index));
    }
    return svg;
}

/// A staircase from left to right, as the steps of a path that is already at the left edge.
std::string staircase(const Plot& plot, const std::vector<double>& values, const Axis& across, const Axis& up) {
    std::string path;
    for (std::size_t index = 0; index < values.size(); ++index) {
        if (index > 0 && index + 1 < values.size() && values[index] == values[index - 1]) continue;
        path += fmt::format("H{:.0f}V{:.0f}", canvas * across.share(plot.times[index]),
                            canvas * (1 - up.share(values[index])));
    }
    return path;
}

/// The upper edge of each series.
std::vector<std::vector<double>> edges_of(const Plot& plot) {
    std::vector<std::vector<double>> edges;
    for (const Series& series : plot.series) {
        std::vector<double> edge = series.values;
        if (plot.stacked && !edges.empty()) std::ranges::transform(edge, edges.back(), edge.begin(), std::plus{});
        edges.push_back(std::move(edge));
    }
    return edges;
}

/// The last series goes first, so that in a stack each lower one covers the part that is its own.
std::string curves_svg(const Plot& plot, const Axis& across, const Axis& up) {
    const auto edges = edges_of(plot);
    std::string svg;
    for (std::size_t index = edges.size(); index-- > 0;) {
        const Series& series = plot.series[index];
        if (std::ranges::all_of(series.values, [](double value) { return value == 0; })) continue;
        const std::string path = fmt::format("M0 {}{}", canvas, staircase(plot, edges[index], across, up));
        svg += fmt::format(R"(<path d="{}V{}Z" fill="{}" fill-opacity="{}"><title>{}</title></path>)", path, canvas,
                           series.colour, plot.stacked ? 1 : 0.15, escaped(series.name));
        if (!plot.stacked) svg += fmt::format(R"(<path class="edge" d="{}" stroke="{}"/>)", path, series.colour);
    }
    return svg;
}

}  // namespace

double Plot::peak() const {
    double highest = 0;
    for (const std::vector<double>& edge : edges_of(*this)) {
        for (const double value : edge) highest = std::max(highest, value);
    }
    return highest;
}

std::string plot_svg(const Plot& plot, Extent extent, std::string_view label) {
    const Axis across = time_axis(extent.time);
    const Axis up = value_axis(extent);
    const std::string_view blank = R"(<text x="50%" y="45%" text-anchor="middle">none</text>)";
    return fmt::format(R"(<svg class="plot" role="img" aria-label="{0}">{1})"
                       R"(<svg viewBox="0 0 {2} {2}" preserveAspectRatio="none">{3}</svg>{4}</svg>)",
                       escaped(label), axes_svg(across, up), canvas, curves_svg(plot, across, up),
                       plot.peak() == 0 ? blank : "");
}

}  // namespace trimtab::tools
