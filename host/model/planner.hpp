#pragma once

#include "host/model/plan.hpp"
#include "host/model/rules.hpp"

namespace trimtab::host {

/// What the scorers hold against a new, empty host of a type.
struct Objection {
    bool veto = false;
    bool doubtful = false;
    std::string reason;
    /// When the vetoes end, and when all objections do, if every scorer concerned has said.
    std::optional<Seconds> veto_until;
    std::optional<Seconds> until;
};

using PlanFunction = std::function<Plan(const Rules&, const Snapshot&)>;

/// Decides what to launch and remove. It does no I/O and reads no clock, so equal input gives an equal plan.
class Planner {
public:
    enum class Explain { no, yes, if_launching };

    virtual ~Planner() = default;

    /// Throws PluginError if the policy or a scorer fails.
    virtual Plan plan(const Rules& rules, const Snapshot& snapshot, Explain explain = Explain::no) = 0;
    /// In step with the rules' node types. Throws PluginError.
    virtual std::vector<Objection> objections(const Rules& rules, std::vector<Failure> failures, Seconds now) = 0;
};

}  // namespace trimtab::host
