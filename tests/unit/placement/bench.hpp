// Small clusters, and decisions as text.
#pragma once

#include <cmath>

#include "planner/placement/placer.hpp"
#include "tests/support/support.hpp"

namespace trimtab::planner {

inline Amount units(double count) {
    return std::llround(count * one);
}

inline Node node(const std::string& id, const Resources& total, const Resources& used = {}, const Labels& labels = {}) {
    Node node{.id = id, .total = total, .available = total, .labels = labels};
    for (const auto& [name, amount] : used) node.available[name] -= amount;
    return node;
}

inline Resources cpus(double count) {
    return {{"CPU", units(count)}};
}

inline Resources gpus(double count) {
    return {{"GPU", units(count)}};
}

inline Selector zone(const std::string& name) {
    return {{.key = "zone", .values = {name}}};
}

struct Bench {
    explicit Bench(const std::vector<Node>& nodes, Value settings = Value::table(), std::uint64_t seed = 0,
                   std::size_t cache_bytes = 1 << 20)
        : placer(hybrid(std::move(settings)), {.seed = seed}, cache_bytes) {
        for (const Node& each : nodes) placer.add(each);
    }

    Bench(std::string_view policy, const std::vector<Node>& nodes)
        : placer(test::default_plugin("policy", policy), {}) {
        for (const Node& each : nodes) placer.add(each);
    }

    static PluginSpec hybrid(Value settings) {
        if (!settings["top_k_fraction"].present()) settings.set("top_k_fraction", 0.0);
        return test::default_plugin("policy", "hybrid", settings);
    }

    /// "node", "node:0,1", "full>node" or "infeasible".
    std::string show(const Decision& decision) const {
        if (decision.outcome == Decision::Outcome::infeasible) return "infeasible";
        std::string text = (decision.placed() ? "" : "full>") + placer.id(decision.node);
        for (const std::uint32_t gpu : decision.gpus)
            text += (gpu == decision.gpus[0] ? ":" : ",") + std::to_string(gpu);
        return text;
    }

    std::string place(const Request& request, int count = 1, const std::string& preferred = "") {
        std::string text;
        for (int index = 0; index < count; ++index) {
            last = placer.place(*placer.intern(request), {.preferred = placer.find(preferred)});
            text += (index > 0 ? " " : "") + show(last);
        }
        return text;
    }

    Placer placer;
    Decision last;
};

}  // namespace trimtab::planner
