#include "tools/status/avoidance.hpp"

#include <cmath>

#include "host/base/errors.hpp"

namespace trimtab::tools {
namespace {

/// Exact for a few failures. With dozens at once, the times come out somewhat late instead of costing more.
constexpr std::size_t most_probes = 128;
constexpr Seconds list_interval = 1;
/// A scorer's settings may be reloaded.
constexpr Seconds search_interval = 30;

/// The scorers' objections at later times.
class Future {
public:
    Future(Rules rules, std::vector<Failure> failures, Planner& planner)
        : rules_(std::move(rules)), failures_(std::move(failures)), planner_(planner) {}

    std::map<std::string, Avoidance::Ends> ends(Seconds now) {
        std::vector<Question> questions;
        for (std::size_t type = 0; type < rules_.node_types.size(); ++type) {
            for (const bool only_veto : {true, false}) {
                const Question question{type, only_veto};
                if (holds(question, 0) && !holds(question, failure_memory)) questions.push_back(question);
            }
        }
        // Side by side, so that all share the probes and are equally exact when those run out.
        for (Seconds width = failure_memory; width > 0.5 && probes_.size() < most_probes; width /= 2) {
            for (Question& question : questions) narrow(question);
        }
        std::map<std::string, Avoidance::Ends> ends;
        for (const Question& question : questions) {
            Avoidance::Ends& found = ends[rules_.node_types[question.type].name];
            (question.only_veto ? found.veto : found.any) = now + question.ended;
        }
        return ends;
    }

private:
    struct Question {
        std::size_t type = 0;
        bool only_veto = false;
        Seconds standing = 0;
        Seconds ended = failure_memory;
    };

    void narrow(Question& question) {
        const Seconds middle = (question.standing + question.ended) / 2;
        if (probes_.size() >= most_probes && !probes_.contains(middle)) return;
        (holds(question, middle) ? question.standing : question.ended) = middle;
    }

    bool holds(const Question& question, Seconds later) {
        if (!probes_.contains(later)) {
            std::vector<Failure> aged = failures_;
            for (Failure& failure : aged) failure.age += later;
            std::erase_if(aged, [](const Failure& failure) { return failure.age >= failure_memory; });
            probes_.emplace(later, planner_.objections(rules_, std::move(aged)));
        }
        const Objection& objection = probes_.at(later)[question.type];
        return objection.veto || (objection.doubtful && !question.only_veto);
    }

    Rules rules_;
    std::vector<Failure> failures_;
    Planner& planner_;
    std::map<Seconds, std::vector<Objection>> probes_;
};

}  // namespace

std::map<std::string, AvoidedType> Avoidance::by_scorers(const Status& status, const Rules& rules, Planner& planner,
                                                         Seconds now) {
    if (status.failures.empty()) return {};
    const std::vector<Objection> objections = planner.objections(rules, status.failures);
    std::map<std::string, bool> vetoes;
    std::map<std::string, AvoidedType> avoided;
    for (std::size_t index = 0; index < objections.size(); ++index) {
        const Objection& objection = objections[index];
        const std::string& type = rules.node_types[index].name;
        if (!objection.veto && !objection.doubtful) continue;
        vetoes[type] = objection.veto;
        avoided[type] = {type, objection.reason, objection.veto};
    }
    if (avoided.empty()) return {};

    const auto same_failure = [&](const Failure& then, const Failure& latest) {
        return then.node_type == latest.node_type && then.count == latest.count &&
               std::abs(latest.age - then.age - (now - searched_at_)) < 0.5;
    };
    if (vetoes != searched_vetoes_ || now >= searched_at_ + search_interval ||
        !std::ranges::equal(searched_failures_, status.failures, same_failure)) {
        Rules concerned;
        std::ranges::copy_if(rules.node_types, std::back_inserter(concerned.node_types), [&](const NodeType& type) {
            return avoided.contains(type.name) ||
                   std::ranges::count(status.failures, type.name, &Failure::node_type) > 0;
        });
        ends_ = Future(std::move(concerned), status.failures, planner).ends(now);
        searched_vetoes_ = std::move(vetoes);
        searched_failures_ = status.failures;
        searched_at_ = now;
    }
    // An objection that has nothing to do with failures is policy, not avoidance.
    std::erase_if(avoided, [&](const auto& named) { return !ends_.contains(named.first); });
    for (auto& [type, entry] : avoided) {
        entry.retry_at = ends_.at(type).veto;
        entry.until = ends_.at(type).any;
    }
    return avoided;
}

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
