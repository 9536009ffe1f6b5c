// Hybrid's rule by Ray's method: score every feasible node, sort by id, and sort again, stably, by score.
// It is the benchmark's baseline and the property test's oracle, so it shares no code with the plugin.
#pragma once

#include <unordered_map>

#include "host/loading/instance.hpp"
#include "trimtab/policy.hpp"

namespace trimtab::test {

class ScanAndSort : public Policy {
public:
    /// This policy, with the settings of a spec for `hybrid`. Ray keeps its nodes in a hash map, which is why it
    /// sorts them by id. If `presorted`, they are visited in order of id instead, which makes the scan and that sort
    /// cheaper.
    static host::PluginSpec like(host::PluginSpec hybrid, bool presorted = false) {
        hybrid.settings.set("presorted", presorted);
        hybrid.component = detail::component<detail::PolicyBinding, ScanAndSort>("policy", "scan-and-sort", "");
        return hybrid;
    }

    explicit ScanAndSort(const Context& context)
        : host_(context.host),
          threshold_(context.settings["threshold"].number()),
          top_k_absolute_(context.settings["top_k_absolute"].integer()),
          top_k_fraction_(context.settings["top_k_fraction"].number()),
          avoid_gpu_nodes_(context.settings["avoid_gpu_nodes"].boolean()),
          presorted_(context.settings["presorted"].boolean()) {}

    void place(Placement& placement) override {
        list(placement.nodes());
        const bool needs_gpu = placement.need(column::gpu) > 0;
        if (avoid_gpu_nodes_ && !needs_gpu) collect(placement, false);
        if (!avoid_gpu_nodes_ || needs_gpu || available_.empty()) collect(placement, true);
        if (!available_.empty()) return placement.pick(best(placement, available_));
        if (needs_gpu) {
            for (Scored& each : feasible_) each.score = -each.score;
        }
        placement.queue_on(best(placement, feasible_));
    }

private:
    struct Scored {
        std::uint32_t node;
        double score;
    };

    void list(const Nodes& nodes) {
        if (std::exchange(generation_, nodes.generation()) == nodes.generation()) return;
        std::unordered_map<std::string_view, std::uint32_t> by_id;
        for (std::uint32_t node = 0; node < nodes.size(); ++node) by_id.emplace(nodes.id(node), node);
        listed_.clear();
        for (const auto& [id, node] : by_id) listed_.push_back(node);
        if (presorted_) std::ranges::sort(listed_);
    }

    void collect(const Placement& placement, bool gpu_nodes_too) {
        const Nodes nodes = placement.nodes();
        const bool needs_gpu = placement.need(column::gpu) > 0;
        available_.clear();
        feasible_.clear();
        for (const std::uint32_t node : listed_) {
            if (placement.eligible()[node] == 0 || (!gpu_nodes_too && nodes.total(column::gpu)[node] > 0)) continue;
            const double score = needs_gpu ? to_units(nodes.available(column::gpu)[node]) : load(nodes, node);
            (nodes.has_room(node, placement.needs()) ? available_ : feasible_).push_back({node, score});
        }
    }

    double load(const Nodes& nodes, std::uint32_t node) const {
        double highest = 0;
        for (const std::uint32_t index : {column::cpu, column::memory, column::object_store}) {
            const Amount total = nodes.total(index)[node];
            if (total == 0) continue;
            const auto used = static_cast<double>(total - nodes.available(index)[node]);
            highest = std::max(highest, used / static_cast<double>(total));
        }
        return highest < threshold_ ? 0 : highest;
    }

    std::uint32_t best(const Placement& placement, std::vector<Scored>& scored) {
        std::ranges::sort(scored, {}, &Scored::node);
        std::ranges::stable_sort(scored, {}, &Scored::score);
        if (placement.need(column::gpu) > 0) return scored.front().node;
        if (placement.preferred() != no_index) {
            const auto preferred = std::ranges::find(scored, placement.preferred(), &Scored::node);
            if (preferred != scored.end() && preferred->score == scored.front().score) return preferred->node;
        }
        const auto share = static_cast<std::int64_t>(top_k_fraction_ * placement.nodes().size());
        const std::size_t k = std::min<std::size_t>(std::max(top_k_absolute_, share), scored.size());
        return scored[k > 1 ? host_.random() % k : 0].node;
    }

    Host host_;
    double threshold_;
    std::int64_t top_k_absolute_;
    double top_k_fraction_;
    bool avoid_gpu_nodes_;
    bool presorted_;
    std::uint64_t generation_ = 0;
    std::vector<std::uint32_t> listed_;
    std::vector<Scored> available_;
    std::vector<Scored> feasible_;
};

}  // namespace trimtab::test
