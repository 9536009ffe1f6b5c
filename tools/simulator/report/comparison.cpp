#include "tools/simulator/report/comparison.hpp"

#include <fmt/core.h>

#include <array>
#include <cmath>

#include "tools/simulator/words.hpp"

namespace trimtab::tools {
namespace {

using Outcome = SimulationOutcome;
using enum Measure::Unit;
using enum Measure::Better;

template <auto member>
double own(const Outcome& outcome) {
    return static_cast<double>(outcome.*member);
}

template <auto part>
double summed(const Outcome& outcome) {
    return static_cast<double>(outcome.total(part));
}

constexpr auto measures = std::to_array<Measure>({
    {"completed", "Tasks done", count, higher, own<&Outcome::completed>},
    {"cost", "Cost", money, lower, summed<&TypeOutcome::cost>},
    {"wait_median_s", "Median wait", time, lower, own<&Outcome::wait_median>},
    {"wait_p95_s", "p95 wait", time, lower, own<&Outcome::wait_p95>},
    {"utilisation", "Utilisation", share, higher, own<&Outcome::utilisation>},
    {"launches", "Launches", count, neither, summed<&TypeOutcome::launches>},
    {"failed_launches", "Failed launches", count, lower, summed<&TypeOutcome::failed_launches>},
    {"lost_work_s", "Lost work", time, lower, own<&Outcome::lost_work>},
    {"submitted", "", count, neither, own<&Outcome::submitted>},
    {"restarted", "", count, lower, own<&Outcome::restarted>},
    {"preemptions", "", count, neither, own<&Outcome::preemptions>},
    {"wait_max_s", "", time, lower, own<&Outcome::wait_max>},
    {"duration_s", "", time, neither, own<&Outcome::duration>},
    {"peak_workers", "", count, neither, own<&Outcome::peak_workers>},
    {"final_workers", "", count, neither, own<&Outcome::final_workers>},
    {"ticks", "", count, neither, own<&Outcome::ticks>},
});

bool bought_unpriced(const Outcome& outcome) {
    return std::ranges::any_of(outcome.types, [](const TypeOutcome& type) { return !type.price && type.launches > 0; });
}

}  // namespace

double Measure::mean(const Trial& trial) const {
    double sum = 0;
    for (const Outcome& run : trial.runs) sum += of(run);
    return sum / static_cast<double>(trial.runs.size());
}

std::string Measure::text(double value) const {
    switch (unit) {
        case money: return fmt::format("{:.2f}", value);
        case time: return time_text(value);
        case share: return fmt::format("{:.0f}%", 100 * value);
        case count: break;
    }
    return fmt::format("{:.{}f}", value, std::trunc(value) == value ? 0 : 1);
}

std::string Measure::text(const Trial& trial) const {
    const double value = mean(trial);
    if (unit != money || std::ranges::none_of(trial.runs, bought_unpriced)) return text(value);
    return value > 0 ? "over " + text(value) : "unknown";
}

const Measure& measure_of(std::string_view key) {
    return measures.at(std::ranges::find(measures, key, &Measure::key) - measures.begin());
}

std::span<const Measure> all_measures() {
    return measures;
}

std::vector<Measure> compared_measures() {
    std::vector<Measure> compared(measures.begin(), measures.end());
    std::erase_if(compared, [](const Measure& measure) { return measure.heading.empty(); });
    return compared;
}

std::string seeds_text(const Trial& trial) {
    if (trial.runs.size() == 1) return fmt::format("seed {}", trial.first().seed);
    return fmt::format("seeds {} to {}, averaged", trial.first().seed, trial.runs.back().seed);
}

std::string placement_text(const Comparison& comparison) {
    if (comparison.placement == "ray")
        return "Ray's rule placed the work, as it does on a real cluster whatever [policy] says.";
    return comparison.placement == "trimtab"
               ? "[policy] placed the work, which asks Trimtab where to run."
               : "[policy] placed the workloads that ask Trimtab where to run, and Ray's rule the others.";
}

std::vector<std::string> caveats(const Trial& trial) {
    std::vector<std::string> found;
    const auto add_ending = [&](Outcome::Ending ending, std::string_view text) {
        const auto runs = std::ranges::count(trial.runs, ending, &Outcome::ending);
        const std::string often =
            trial.runs.size() == 1 ? "" : fmt::format(" in {} of {} runs", runs, trial.runs.size());
        if (runs > 0) found.push_back(fmt::format("{}{}", text, often));
    };
    add_ending(Outcome::Ending::time_up, "the time was up before the work was done");
    add_ending(Outcome::Ending::stalled, "stopped with tasks that made no progress");
    if (std::ranges::any_of(trial.runs, bought_unpriced)) found.emplace_back("the cost leaves out types with no price");
    return found;
}

bool is_comparable(const Trial& trial) {
    return caveats(trial).empty();
}

}  // namespace trimtab::tools
