#include "tools/status/decisions.hpp"

#include <fmt/core.h>

#include <span>
#include <utility>

#include "tools/status/bounds.hpp"

namespace trimtab::tools {
namespace {

constexpr std::size_t most_rows = 20;

/// Hosts by type and reason.
using Tally = std::map<std::pair<std::string, std::string>, std::int64_t>;

Value decision(const char* action, const Tally& hosts, double cost_per_hour, Seconds now) {
    std::vector<Value> rows;
    std::int64_t total = 0;
    for (const auto& [what, count] : hosts) {
        total += count;
        if (rows.size() == most_rows) continue;
        rows.push_back(Value::table({{"type", what.first}, {"count", count}, {"reason", clipped(what.second)}}));
    }
    return Value::table({{"time", time_value(now)},
                         {"action", action},
                         {"count", total},
                         {"cost_per_hour", money_value(cost_per_hour)},
                         {"nodes", Value::list(std::move(rows))},
                         {"passed_over", Value::list()}});
}

Value launches(const Rules& rules, const Plan& plan, Seconds now) {
    const Explanation& why = plan.explanation;
    Tally hosts;
    for (const Launch& launch : plan.launch) {
        const std::string& type = rules.node_types[launch.type].name;
        const auto reason = std::ranges::find(why.bought, type, &Explanation::Entry::subject);
        hosts[{type, reason == why.bought.end() ? "" : reason->text}] += launch.count;
    }
    std::vector<Value> passed_over;
    for (const Explanation::Entry& entry :
         std::span(why.passed_over).first(std::min(why.passed_over.size(), most_rows))) {
        passed_over.push_back(Value::table({{"type", entry.subject}, {"reason", clipped(entry.text)}}));
    }
    Value made = decision("launch", hosts, plan.cost_per_hour, now);
    made.set("passed_over", Value::list(std::move(passed_over)));
    return made;
}

std::string why_removed(const Rules& rules, const Node& node, Termination::Reason reason) {
    switch (reason) {
        case Termination::Reason::idle:
            return fmt::format("idle for longer than the idle_timeout_s of {:g}", rules.idle_timeout_of(node.type));
        case Termination::Reason::unneeded: return "queued, and no longer needed";
        case Termination::Reason::max_workers: break;
    }
    return rules.find_type(node.type) != nullptr ? "over max_workers" : "its type is no longer configured";
}

}  // namespace

std::optional<Value> DecisionWatch::removals(const Snapshot& snapshot, Seconds now) {
    auto leaving = std::exchange(proposed_, {});
    for (auto node = snapshot.nodes.begin(); node != snapshot.nodes.end() && !leaving.empty(); ++node) {
        if (node->state != Node::State::draining) leaving.erase(node->id);
    }
    if (leaving.empty()) return std::nullopt;
    Tally hosts;
    double saved = 0;
    for (const auto& [id, removal] : leaving) {
        ++hosts[{removal.type, removal.reason}];
        saved += removal.price;
    }
    return decision("remove", hosts, saved, now);
}

std::vector<Value> DecisionWatch::planned(const Rules& rules, const Snapshot& snapshot, const Plan& plan, Seconds now) {
    std::vector<Value> decisions;
    if (std::optional<Value> removed = removals(snapshot, now)) decisions.push_back(std::move(*removed));
    if (!plan.launch.empty()) decisions.push_back(launches(rules, plan, now));
    for (const Termination& termination : plan.terminate) {
        const Node& node = snapshot.nodes[termination.node];
        const NodeType* type = rules.find_type(node.type);
        proposed_[node.id] = {node.type, why_removed(rules, node, termination.reason),
                              type != nullptr ? type->price.value_or(0) : 0};
    }
    return decisions;
}

}  // namespace trimtab::tools
