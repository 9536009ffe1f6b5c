#pragma once

#include "host/loading/instance.hpp"
#include "host/model/plan.hpp"
#include "host/model/rules.hpp"

namespace trimtab::host {

/// Decides what to launch and remove. It does no I/O and reads no clock, so equal input gives an equal plan.
class Planner {
public:
    /// Earlier scorers outrank later ones.
    Planner(Blueprint policy, const std::vector<Blueprint>& scorers, const Services& services = {});

    enum class Explain { no, yes };

    /// Throws PluginError if the policy or a scorer fails.
    Plan plan(const Rules& rules, const Snapshot& snapshot, Explain explain = Explain::no);

private:
    Blueprint policy_;
    Services services_;
    std::vector<Instance> scorers_;
    std::uint64_t markets_shown_ = 0;
};

}  // namespace trimtab::host
