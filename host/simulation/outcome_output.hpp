// A simulation's outcome for programs and for people.
#pragma once

#include "host/simulation/outcome.hpp"

namespace trimtab::host {

/// For `to_json`.
Value outcome_value(const SimulationOutcome& outcome);

struct TextStyle {
    bool colour = false;
    std::size_t max_moments = 40;
};

/// The title, a timeline and a summary.
std::string outcome_text(const SimulationOutcome& outcome, std::string_view title, TextStyle style);

}  // namespace trimtab::host
