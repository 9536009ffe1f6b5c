#pragma once

#include "host/model/plan.hpp"
#include "host/model/rules.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

/// Picks what was decided out of the stream of plans. A plan's launches are queued at once, but its removals are
/// proposals, which count only once the node is leaving.
class DecisionWatch {
public:
    /// Takes every plan that the loop follows, and gives the new decisions as the status has them.
    std::vector<Value> planned(const Rules& rules, const Snapshot& snapshot, const Plan& plan, Seconds now);

private:
    struct Removal {
        std::string type;
        std::string reason;
        double price = 0;
    };

    std::optional<Value> removals(const Snapshot& snapshot, Seconds now);

    std::map<std::string, Removal, std::less<>> proposed_;  ///< by node
};

}  // namespace trimtab::tools
