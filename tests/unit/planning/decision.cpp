#include "tests/unit/planning/decision.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include "host/base/json.hpp"
#include "host/base/toml.hpp"
#include "host/config/config.hpp"
#include "planner/formats/snapshot_json.hpp"
#include "tests/support/support.hpp"
#include "tests/unit/planning/audit.hpp"

namespace trimtab::test {

using namespace planner;

std::vector<PluginSpec> default_scorers() {
    std::vector<PluginSpec> scorers;
    for (const char* name : {"accelerators", "availability", "priority", "cost", "utilization"}) {
        scorers.push_back(default_plugin("scorer", name));
    }
    return scorers;
}

Decision::Decision(std::string_view toml, std::string_view json, const std::vector<PluginSpec>& scorers)
    : rules(parse_config(parse_toml(toml, "test.toml")).rules),
      snapshot(parse_snapshot(parse_json(fmt::format("{{{}}}", json), "test.json"), rules)) {
    for (const Node& node : std::exchange(snapshot.nodes, {})) {
        const std::size_t star = node.id.find('*');
        for (int copy = 0; copy < (star == std::string::npos ? 1 : std::stoi(node.id.substr(star + 1))); ++copy) {
            snapshot.nodes.push_back(node);
            if (copy > 0) snapshot.nodes.back().id += fmt::format("-{}", copy);
        }
    }
    plan = PackingPlanner(default_plugin("policy", "hybrid"), scorers).plan(rules, snapshot, Planner::Explain::yes);
    EXPECT_EQ(audit(rules, snapshot, plan), std::vector<std::string>{});
}

std::string Decision::summary() const {
    std::map<std::string, std::int64_t> launched;
    std::map<std::string, std::int64_t> removed;
    std::int64_t unmet = 0;
    for (const Launch& launch : plan.launch) launched[rules.node_types[launch.type].name] += launch.count;
    for (const Termination& termination : plan.terminate) {
        const std::string& id = snapshot.nodes[termination.node].id;
        ++removed[id.substr(0, id.find('*'))];
    }
    for (const Unmet& row : plan.unmet) unmet += row.count;

    std::vector<std::string> parts;
    parts.reserve(launched.size() + removed.size() + 1);
    for (const auto& [name, count] : launched) parts.push_back(fmt::format("+{} {}", count, name));
    for (const auto& [name, count] : removed) parts.push_back(fmt::format("-{} {}", count, name));
    if (unmet > 0) parts.push_back(fmt::format("{} unmet", unmet));
    return parts.empty() ? "nothing" : fmt::format("{}", fmt::join(parts, ", "));
}

std::string Decision::about(std::string_view subject) const {
    for (const auto* entries : {&plan.explanation.bought, &plan.explanation.passed_over, &plan.explanation.kept}) {
        const auto found = std::ranges::find(*entries, subject, &Explanation::Entry::subject);
        if (found != entries->end()) return found->text;
    }
    return "nothing";
}

}  // namespace trimtab::test
