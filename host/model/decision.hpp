#pragma once

#include "host/model/plan.hpp"

namespace trimtab::host {

/// Something that the loop has set about doing, with its reasons, as the status and the simulator tell it.
struct ScalingDecision {
    enum class Action { launch, remove, replace };

    struct Row {
        std::string type;
        std::int64_t count = 0;
        std::string reason;
        std::string explanation;  ///< of a launch: the planner's, if it was asked for one
    };

    Action action = Action::launch;
    std::vector<Row> rows;
    double cost_per_hour = 0;  ///< that a launch adds, and that the others save
    std::vector<Explanation::Entry> passed_over;

    /// Adds to the row that has this type and reason.
    Row& add(const std::string& type, const std::string& reason, std::int64_t count = 1);
};

/// What a strategy has said in the latest round.
struct StrategyNote {
    std::string strategy;
    std::string subject;  ///< such as a node or a request; may be empty
    std::string reason;
    double saving = 0;
};

std::string_view name_of(ScalingDecision::Action action);

}  // namespace trimtab::host
