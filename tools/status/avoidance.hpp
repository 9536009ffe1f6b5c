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

/// Finds the types that are held back.
class Avoidance {
public:
    std::vector<AvoidedType> of(const Status& status, const Rules& rules, const Snapshot& snapshot, Planner& planner,
                                Seconds now);

private:
    std::vector<AvoidedType> list_;
    Seconds listed_at_ = 0;
};

}  // namespace trimtab::tools
