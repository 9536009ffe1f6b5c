#include "capacity.hpp"

#include <array>

#include "checked_table.hpp"

namespace trimtab::sim {
namespace {

constexpr std::array<std::pair<FailureKind, std::string_view>, 6> usual_messages{{
    {FailureKind::capacity, "sold out"},
    {FailureKind::quota, "the quota is used up"},
    {FailureKind::config, "the launch settings are wrong"},
    {FailureKind::auth, "permission denied"},
    {FailureKind::throttled, "too many calls"},
    {FailureKind::other, "internal error"},
}};

std::string rule_path(std::size_t index) {
    return "capacity[" + std::to_string(index) + "]";
}

Failure read_failure(const CheckedTable& table) {
    const std::string error = table.text("error", "capacity");
    for (const auto& [kind, message] : usual_messages) {
        if (name_of(kind) == error) return {.kind = kind, .message = table.text("message", std::string(message))};
    }
    table.fail("error", "expected capacity, quota, config, auth, throttled or other");
}

}  // namespace

std::vector<CapacityRule> read_capacity_rules(const Value& list) {
    std::vector<CapacityRule> rules;
    for (const Value& item : list.items()) {
        const CheckedTable table(item, rule_path(rules.size()),
                                 {"types", "from_s", "until_s", "hosts", "error", "message"});
        rules.push_back({.types = table.texts("types"),
                         .from = table.seconds("from_s", 0),
                         .until = table.seconds("until_s", std::numeric_limits<Seconds>::infinity()),
                         .hosts = table.count("hosts", 0),
                         .failure = read_failure(table)});
        if (rules.back().until <= rules.back().from) table.fail("until_s", "must be later than from_s");
    }
    return rules;
}

void check_type_names(const std::vector<CapacityRule>& rules, const std::vector<NodeType>& types) {
    for (std::size_t index = 0; index < rules.size(); ++index) {
        for (const std::string& name : rules[index].types) {
            if (std::ranges::find(types, name, &NodeType::name) != types.end()) continue;
            throw Invalid(rule_path(index) + ".types", "this provider has no node type \"" + name + "\"");
        }
    }
}

Allowance allowance_for(const std::vector<CapacityRule>& rules, std::string_view type, Seconds elapsed,
                        const HostsByType& in_use) {
    Allowance tightest;
    for (const CapacityRule& rule : rules) {
        if (elapsed < rule.from || elapsed >= rule.until || !rule.covers(type)) continue;
        std::int64_t left = rule.hosts;
        for (const auto& [name, hosts] : in_use) {
            if (rule.covers(name)) left = std::max<std::int64_t>(0, left - hosts);
        }
        if (left < tightest.hosts) tightest = {left, rule.failure};
    }
    return tightest;
}

}  // namespace trimtab::sim
