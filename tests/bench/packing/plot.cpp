#include "tests/bench/packing/plot.hpp"

#include <fmt/core.h>

namespace trimtab::packing {
namespace {

constexpr int panel_width = 440;
constexpr int panel_height = 310;
constexpr int legend_height = 40;
constexpr int least_load = 60;
constexpr int least_allocation = 60;
constexpr std::array colours{"#0072b2", "#cc79a7", "#009e73", "#777777", "#d55e00"};

double x_of(double load) {
    return 60 + (load - least_load) * (panel_width - 80) / (final_load - least_load);
}

double y_of(double allocation) {
    return 30 + (100 - allocation) * (panel_height - 80) / (100 - least_allocation);
}

std::string text(double x, double y, std::string_view anchor, std::string_view words) {
    return fmt::format("<text x='{:.0f}' y='{:.0f}' text-anchor='{}'>{}</text>\n", x, y, anchor, words);
}

std::string point(double load, double allocation) {
    return fmt::format("{:.1f},{:.1f} ", x_of(load), y_of(allocation));
}

std::string line(std::string_view points, std::string_view colour, double width = 2) {
    return fmt::format("<polyline points='{}' fill='none' stroke='{}' stroke-width='{}'/>\n", points, colour, width);
}

std::string ring(double x, double y) {
    return fmt::format("<circle cx='{:.1f}' cy='{:.1f}' r='3.5' fill='none' stroke='black'/>\n", x, y);
}

std::string axes(const std::string& title) {
    const double middle = x_of((least_load + final_load) / 2.0);
    std::string svg = text(middle, 20, "middle", title) + text(middle, panel_height - 14, "middle", "Arrived load, %");
    svg += "<g transform='rotate(-90)'>" +
           text(-y_of((least_allocation + 100) / 2.0), 22, "middle", "GPUs allocated, %") + "</g>\n";
    for (int load = least_load; load <= int{final_load}; load += 10) {
        svg += line(point(load, least_allocation) + point(load, 100), "#e4e4e4", 1);
        svg += text(x_of(load), y_of(least_allocation) + 17, "middle", std::to_string(load));
    }
    for (int allocation = least_allocation; allocation <= 100; allocation += 5) {
        svg += line(point(least_load, allocation) + point(final_load, allocation), "#e4e4e4", 1);
        svg += text(x_of(least_load) - 6, y_of(allocation) + 4, "end", std::to_string(allocation));
    }
    return svg;
}

std::string drawing(const Panel& panel) {
    std::string svg = axes(panel.list);
    for (std::size_t curve = 0; curve < panel.curves.size(); ++curve) {
        std::string points;
        for (int load = least_load; load <= int{final_load}; ++load) {
            const double allocation = panel.curves[curve].second.allocation[load];
            if (allocation >= least_allocation) points += point(load, allocation);
        }
        svg += line(points, colours.at(curve));
    }
    return svg + ring(x_of(100), y_of(panel.published[0])) + ring(x_of(final_load), y_of(panel.published[1]));
}

std::string legend(const Panel& panel) {
    std::string svg;
    int x = 60;
    for (std::size_t curve = 0; curve < panel.curves.size(); ++curve, x += 130) {
        svg += line(fmt::format("{},20 {},20", x, x + 22), colours.at(curve), 3);
        svg += text(x + 28, 24, "start", panel.curves[curve].first);
    }
    return svg + ring(x + 16, 20) + text(x + 28, 24, "start", "FGD, published");
}

}  // namespace

std::string plot(const std::vector<Panel>& panels) {
    std::string svg = fmt::format(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{0}' height='{1}' viewBox='0 0 {0} {1}' "
        "font-family='sans-serif' font-size='13'>\n<rect width='{0}' height='{1}' fill='white'/>\n",
        2 * panel_width, legend_height + (panels.size() + 1) / 2 * panel_height);
    svg += legend(panels.front());
    for (std::size_t index = 0; index < panels.size(); ++index) {
        svg += fmt::format("<g transform='translate({},{})'>\n{}</g>\n", index % 2 * panel_width,
                           legend_height + index / 2 * panel_height, drawing(panels[index]));
    }
    return svg + "</svg>\n";
}

}  // namespace trimtab::packing
