#pragma once

#include "tools/status/overview.hpp"

namespace trimtab::tools {

/// Picks the points of the plots: often while things change, and seldom while they do not.
class Sampler {
public:
    /// A sample has the most that waited since the one before, so that no burst is missed.
    void note_waiting(std::int64_t count) { most_waiting_ = std::max(most_waiting_, count); }
    std::optional<Value> due(const Overview& overview);

private:
    std::int64_t most_waiting_ = 0;
    bool in_outage_ = false;  ///< at any time since the last look, so that no outage is missed either
    Value last_;              ///< without its time
    Seconds last_at_ = -HUGE_VAL;
    Seconds looked_at_ = -HUGE_VAL;
};

}  // namespace trimtab::tools
