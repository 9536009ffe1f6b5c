#pragma once

#include "host/model/planner.hpp"
#include "host/reconciling/status.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

struct AvoidedType {
    std::string type;
    std::string reason;
    bool blocked = false;             ///< not launched at all, rather than only as a last resort
    std::optional<Seconds> retry_at;  ///< when a block ends, if that is known
    std::optional<Seconds> until;     ///< when nothing is held against it any more, if that is known
};

/// Finds the types that are held back. It knows no scorer's rule: to learn when one will relent, it shows the scorers
/// the same failures at greater ages.
class Avoidance {
public:
    std::vector<AvoidedType> of(const Status& status, const Rules& rules, const Snapshot& snapshot, Planner& planner,
                                Seconds now);

    /// When the scorers' objections to a type end. Nothing for one that outlasts every failure, or does not exist.
    struct Ends {
        std::optional<Seconds> veto;
        std::optional<Seconds> any;
    };

private:
    std::map<std::string, AvoidedType> by_scorers(const Status& status, const Rules& rules, Planner& planner,
                                                  Seconds now);

    std::vector<AvoidedType> list_;
    Seconds listed_at_ = 0;

    // The search is repeated only when its answers may have changed.
    std::map<std::string, Ends> ends_;
    std::map<std::string, bool> searched_vetoes_;  ///< by the types that were objected to
    std::vector<Failure> searched_failures_;
    Seconds searched_at_ = 0;
};

}  // namespace trimtab::tools
