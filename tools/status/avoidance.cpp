#include "tools/status/avoidance.hpp"

#include "host/base/errors.hpp"

namespace trimtab::tools {
namespace {

constexpr Seconds list_interval = 1;

std::map<std::string, AvoidedType> by_scorers(const Status& status, const Rules& rules, Planner& planner, Seconds now) {
    if (status.failures.empty()) return {};
    const std::vector<Objection> objections = planner.objections(rules, status.failures, now);
    // An objection that has nothing to do with failures is policy, not avoidance.
    const std::vector<Objection> anyway = planner.objections(rules, {}, now);
    std::map<std::string, AvoidedType> avoided;
    for (std::size_t index = 0; index < objections.size(); ++index) {
        const Objection& objection = objections[index];
        const bool from_failures = objection.veto || (objection.doubtful && !anyway[index].doubtful);
        if (!from_failures || anyway[index].veto) continue;
        const std::string& type = rules.node_types[index].name;
        avoided[type] = {type, objection.reason, objection.veto, objection.veto_until, objection.until};
    }
    return avoided;
}

}  // namespace

std::vector<AvoidedType> Avoidance::of(const Status& status, const Rules& rules, const Snapshot& snapshot,
                                       Planner& planner, Seconds now) {
    if (now < listed_at_ + list_interval) return list_;
    listed_at_ = now;

    std::map<std::string, AvoidedType> avoided;
    try {
        avoided = by_scorers(status, rules, planner, now);
    } catch (const PluginError&) {
        // The loop raises the alarm when that scorer fails a plan.
    }
    for (const Failure& failure : status.failures) {
        const auto pause = status.pauses.find(failure.node_type);
        if (pause == status.pauses.end()) continue;
        const Seconds ends = now + pause->second;
        const std::string reason = std::string(name_of(failure.kind)) + " failure: " + failure.message;
        AvoidedType& entry =
            avoided.try_emplace(failure.node_type, AvoidedType{failure.node_type, reason, false, ends, ends})
                .first->second;
        entry.blocked = true;
        entry.retry_at = std::max(entry.retry_at.value_or(ends), ends);
        if (entry.until) entry.until = std::max(*entry.until, ends);
    }
    const auto block = [&](const std::string& type, const std::string& reason) {
        if (status.reachable) avoided[type] = {type, reason, true};
    };
    for (const auto& [type, reason] : snapshot.paused_types) {
        // A failed type's pause is above, with its end.
        const bool failed = std::ranges::count(status.failures, type, &Failure::node_type) > 0;
        if (!failed) block(type, reason);
    }
    for (const std::string& type : snapshot.frozen_types)
        block(type, "its provider has yet to give a settled list of its machines");

    list_.clear();
    for (auto& [type, entry] : avoided) list_.push_back(std::move(entry));
    return list_;
}

}  // namespace trimtab::tools
