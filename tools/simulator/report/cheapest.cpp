#include "tools/simulator/report/cheapest.hpp"

#include <fmt/core.h>

namespace trimtab::tools {
namespace {

/// Those with the least of a figure. Figures that read the same count as the same.
std::vector<const Trial*> with_least(const Measure& measure, std::vector<const Trial*> trials) {
    const auto mean = [&](const Trial* trial) { return measure.mean(*trial); };
    const std::string least = measure.text(mean(std::ranges::min(trials, {}, mean)));
    std::erase_if(trials, [&](const Trial* trial) { return measure.text(mean(trial)) != least; });
    return trials;
}

}  // namespace

std::string cheapest_text(const Comparison& comparison) {
    if (comparison.trials.size() < 2) return "";
    std::vector<const Trial*> sound;
    for (const Trial& trial : comparison.trials) {
        if (is_comparable(trial)) sound.push_back(&trial);
    }
    if (sound.empty()) return "No configuration finished the work at a known cost, so none is called cheapest.";

    const Measure& cost = measure_of("cost");
    const Measure& wait = measure_of("wait_p95_s");
    const std::vector<const Trial*> cheap = with_least(cost, sound);
    const Trial& cheapest = *with_least(wait, cheap).front();
    const Trial& quickest = *with_least(cost, with_least(wait, sound)).front();
    if (sound.size() == 1) {
        return fmt::format(R"(Only "{}" finished the work at a known cost: {}, with a p95 wait of {}.)", cheapest.name,
                           cost.text(cheapest), wait.text(cheapest));
    }
    const std::string opening =
        fmt::format(R"({}"{}" {} cheapest, at {})",
                    sound.size() < comparison.trials.size() ? "Of those that finished the work at a known cost, " : "",
                    cheapest.name, cheap.size() > 1 ? "ties for" : "is", cost.text(cheapest));
    if (wait.text(cheapest) == wait.text(quickest)) {
        return fmt::format("{}, and none has a shorter p95 wait than its {}.", opening, wait.text(cheapest));
    }
    return fmt::format(R"({}, but its p95 wait is {}, against {} for "{}", which costs {}.)", opening,
                       wait.text(cheapest), wait.text(quickest), quickest.name, cost.text(quickest));
}

}  // namespace trimtab::tools
