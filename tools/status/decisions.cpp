#include "tools/status/decisions.hpp"

#include "tools/status/bounds.hpp"
#include "tools/status/reasons.hpp"

namespace trimtab::tools {

Value decision_value(const ScalingDecision& decision, Seconds now) {
    constexpr std::size_t most_rows = 20;
    std::vector<Value> rows;
    std::int64_t total = 0;
    for (const ScalingDecision::Row& row : decision.rows) {
        total += row.count;
        if (rows.size() == most_rows) continue;
        const std::string& reason = row.explanation.empty() ? row.reason : row.explanation;
        rows.push_back(Value::table({{"type", row.type}, {"count", row.count}, {"reason", plain_reason(reason)}}));
    }
    std::vector<Value> passed_over;
    for (const Explanation::Entry& entry : decision.passed_over) {
        if (passed_over.size() == most_rows) break;
        passed_over.push_back(Value::table({{"type", entry.subject}, {"reason", plain_reason(entry.text)}}));
    }
    return Value::table({{"time", time_value(now)},
                         {"action", std::string(name_of(decision.action))},
                         {"count", total},
                         {"cost_per_hour", money_value(decision.cost_per_hour)},
                         {"nodes", Value::list(std::move(rows))},
                         {"passed_over", Value::list(std::move(passed_over))}});
}

}  // namespace trimtab::tools
