#pragma once

#include "trimtab/policy.hpp"
#include "trimtab/testing/bench.hpp"

namespace trimtab::testing {

struct Node {
    std::string id;
    Resources total;
    Resources used{};  ///< used GPU fills the first devices
    Labels labels{};
};

struct Pick {
    std::string node;
    std::int64_t count = 1;  ///< 0 for the node to wait for
    std::uint32_t gpu = no_index;

    bool operator==(const Pick&) const = default;
};

class PolicyBench : public Bench {
public:
    explicit PolicyBench(const std::filesystem::path& file, const Options& options = {})
        : Bench(file, "policy", options) {}

    /// One call, for `count` equal requests. Throws if a pick names no eligible node, or one with too little room.
    std::vector<Pick> place(std::vector<Node> nodes, const Resources& request, std::int64_t count = 1,
                            const Selector& selector = {}, std::string_view preferred = {}) {
        std::ranges::sort(nodes, {}, &Node::id);
        std::vector<std::string> resources{"CPU", "memory", "object_store_memory", "GPU"};
        std::vector<Need> needs;
        for (const auto& [name, amount] : request) {
            const auto column = std::ranges::find(resources, name) - resources.begin();
            if (column == std::ssize(resources)) resources.push_back(name);
            if (amount > 0) needs.push_back({static_cast<std::uint32_t>(column), 0, amount});
        }
        std::ranges::sort(needs, {}, &Need::column);

        detail::Arena arena;
        const std::uint8_t* eligible = arena.map(nodes, [&](const Node& node) -> std::uint8_t {
            const auto within = [&](const auto& need) { return need.second <= amount_of(node.total, need.first); };
            return selects(selector, node.labels) && std::ranges::all_of(request, within);
        });
        if (std::count(eligible, eligible + nodes.size(), 1) == 0) return {};
        const auto favourite = std::ranges::find(nodes, preferred, &Node::id);
        std::uint64_t pick_count = 0;
        const trimtab_place_call question{
            .struct_size = TRIMTAB_PLACE_CALL_SIZE,
            .flags = 0,
            .nodes = columns(arena, nodes, resources),
            .needs = needs.data(),
            .need_count = needs.size(),
            .eligible = eligible,
            .shape = no_index,
            .preferred = favourite == nodes.end() ? no_index : static_cast<std::uint32_t>(favourite - nodes.begin()),
            .count = count,
            .max_per_node = unlimited,
            .picks = arena.array<trimtab_pick>(nodes.size()),
            .pick_capacity = nodes.size(),
            .pick_count = &pick_count};
        call(table<trimtab_policy>(TRIMTAB_POLICY_TABLE).place, &question);

        std::vector<Pick> picks;
        for (const auto& [node, gpu, taken] : std::span(question.picks, std::min(pick_count, question.pick_capacity))) {
            if (node >= nodes.size() || eligible[node] == 0 || taken > Placement(&question).room(node)) {
                throw std::runtime_error("the policy picked a node that cannot take the requests");
            }
            picks.push_back({nodes[node].id, taken, gpu});
        }
        return picks;
    }

    /// The id of the node that takes one request; empty if none does.
    std::string choose(std::vector<Node> nodes, const Resources& request) {
        const std::vector<Pick> picks = place(std::move(nodes), request);
        return picks.empty() || picks.front().count == 0 ? "" : picks.front().node;
    }

private:
    const trimtab_nodes* columns(detail::Arena& arena, const std::vector<Node>& nodes,
                                 const std::vector<std::string>& resources) {
        const auto by_resource = [&](auto amount) {
            return arena.map(resources, [&](const std::string& name) -> const Amount* {
                return arena.map(nodes, [&](const Node& node) { return amount(node, name); });
            });
        };
        const auto total = [](const Node& node, std::string_view name) { return amount_of(node.total, name); };
        const auto free = [&](const Node& node, std::string_view name) {
            return total(node, name) - amount_of(node.used, name);
        };
        std::vector<std::uint32_t> offsets{0};
        std::vector<Amount> devices;
        for (const Node& node : nodes) {
            for (Amount through = one; through <= total(node, "GPU"); through += one) {
                devices.push_back(std::clamp<Amount>(through - amount_of(node.used, "GPU"), 0, one));
            }
            offsets.push_back(static_cast<std::uint32_t>(devices.size()));
        }
        const auto same = [](auto item) { return item; };
        return arena.keep(trimtab_nodes{
            .struct_size = TRIMTAB_NODES_SIZE,
            .count = static_cast<std::uint32_t>(nodes.size()),
            .generation = ++generation_,
            .resources = detail::lend(arena, resources),
            .ids = arena.map(nodes, [](const Node& node) { return detail::lend(node.id); }),
            .labels = arena.map(nodes, [&](const Node& node) { return detail::lend(arena, node.labels); }),
            .total = by_resource(total),
            .available = by_resource(free),
            .gpu_offsets = arena.map(offsets, same),
            .gpu_free = arena.map(devices, same),
            .changed = nullptr,
            .changed_count = 0,
            .previous_generation = 0,
            .previous_index = nullptr});
    }

    std::uint64_t generation_ = 0;
};

}  // namespace trimtab::testing
