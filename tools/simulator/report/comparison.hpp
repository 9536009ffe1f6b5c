// Configurations that ran through one scenario on the same seeds, and the figures by which they are compared.
#pragma once

#include <span>

#include "tools/simulator/outcome.hpp"

namespace trimtab::tools {

struct Trial {
    std::string name;
    std::vector<SimulationOutcome> runs;  ///< one for each seed

    /// The run whose timeline and history are shown.
    const SimulationOutcome& first() const { return runs.front(); }

    void add(SimulationOutcome run) {
        if (!runs.empty()) {
            run.timeline = std::vector<Moment>();
            run.history = std::vector<Sample>();
        }
        runs.push_back(std::move(run));
    }
};

struct Comparison {
    std::string title;
    std::vector<Trial> trials;      ///< the base configuration first
    std::string placement = "ray";  ///< who placed the work: "ray", "trimtab" or "both"

    const Trial& base() const { return trials.front(); }
};

/// A figure of one run.
struct Measure {
    enum class Unit { count, money, time, share };
    enum class Better { neither, lower, higher };

    std::string_view key;      ///< in JSON
    std::string_view heading;  ///< empty if the tables leave it out
    Unit unit = Unit::count;
    Better better = Better::neither;
    double (*of)(const SimulationOutcome&) = nullptr;

    /// Over the seeds.
    double mean(const Trial& trial) const;
    std::string text(double value) const;
    /// Its mean, and for a cost whether that is all of it.
    std::string text(const Trial& trial) const;
};

std::span<const Measure> all_measures();
/// By its JSON key.
const Measure& measure_of(std::string_view key);
/// Those that have a heading.
std::vector<Measure> compared_measures();

/// "seed 1", "seeds 1 to 5, averaged"
std::string seeds_text(const Trial& trial);
/// A sentence that says who placed the work.
std::string placement_text(const Comparison& comparison);
/// What a reader must know before trusting the trial's figures, such as that work was left undone.
std::vector<std::string> caveats(const Trial& trial);
/// Whether it did all the work, at a known cost. Doing less, or paying an unknown price, flatters the other figures.
bool is_comparable(const Trial& trial);

}  // namespace trimtab::tools
