// Reconcilers with a deliberate flaw, which show that the campaign can fail.
#pragma once

#include "host/loop/control_loop.hpp"

namespace trimtab::test {

/// Keeps a flaw's decorators alive for as long as their loop.
using Decorators = std::vector<std::shared_ptr<void>>;

struct Flaw {
    std::string_view name;
    std::string_view caught_by;  ///< an invariant
    void (*apply)(host::ControlLoop::Parts& parts, Decorators& decorators);
    bool needs_strategies = false;
};

const std::vector<Flaw>& flaws();

}  // namespace trimtab::test
