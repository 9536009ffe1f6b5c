#include "capacity.hpp"

#include <array>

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

Failure read_failure(const CheckedTable& table) {
    const std::string error = table.text("error", "capacity");
    for (const auto& [kind, message] : usual_messages) {
        if (name_of(kind) == error) return {.kind = kind, .message = table.text("message", std::string(message))};
    }
    table.fail("error", "expected capacity, quota, config, auth, throttled or other");
}

}  // namespace

std::string item_path(const std::string& list, std::size_t index) {
    return list + "[" + std::to_string(index) + "]";
}

Scope read_scope(const CheckedTable& table, const std::string& path) {
    Scope scope{path, table.texts("types"), table.number("from_s", 0),
                table.number("until_s", std::numeric_limits<Seconds>::infinity())};
    if (scope.until <= scope.from) table.fail("until_s", "must be later than from_s");
    return scope;
}

void Scope::check_names(const std::vector<NodeType>& known) const {
    for (const std::string& name : types) {
        if (std::ranges::find(known, name, &NodeType::name) != known.end()) continue;
        throw Invalid(path + ".types", "this provider has no node type \"" + name + "\"");
    }
}

std::vector<CapacityRule> read_capacity_rules(const Value& capacity, const Value& quotas) {
    std::vector<CapacityRule> rules;
    for (const Value& item : capacity.items()) {
        const std::string path = item_path("capacity", rules.size());
        const CheckedTable table(item, path, {"types", "from_s", "until_s", "hosts", "error", "message"});
        rules.push_back({read_scope(table, path), table.count("hosts", 0), std::nullopt, read_failure(table)});
    }
    for (const Value& item : quotas.items()) {
        const std::string path = item_path("quotas", rules.size() - capacity.items().size());
        const CheckedTable table(item, path, {"types", "from_s", "until_s", "vcpus"});
        if (!item["vcpus"].present()) throw Invalid(path, "needs vcpus");
        rules.push_back({read_scope(table, path),
                         unlimited,
                         table.number("vcpus", 0),
                         {FailureKind::quota, "the vCPU quota is used up"}});
    }
    return rules;
}

Allowance allowance_for(const std::vector<CapacityRule>& rules, const NodeType& type, Seconds elapsed,
                        const UseByType& in_use) {
    const double vcpus_each = to_units(amount_of(type.resources, "CPU"));
    Allowance tightest;
    for (const CapacityRule& rule : rules) {
        if (elapsed < rule.from || elapsed >= rule.until || !rule.covers(type.name)) continue;
        if (rule.vcpus && vcpus_each == 0) continue;
        InUse taken;
        for (const auto& [name, use] : in_use) {
            if (rule.covers(name)) taken = {taken.hosts + use.hosts, taken.vcpus + use.vcpus};
        }
        constexpr double plenty = 1e15;
        const std::int64_t left =
            rule.vcpus ? static_cast<std::int64_t>(std::clamp((*rule.vcpus - taken.vcpus) / vcpus_each, 0.0, plenty))
                       : std::max<std::int64_t>(0, rule.hosts - taken.hosts);
        if (left < tightest.hosts) tightest = {left, rule.failure};
    }
    return tightest;
}

}  // namespace trimtab::sim
