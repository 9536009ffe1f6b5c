// Ray's hybrid rule: pack nodes up to a threshold, so that they stay warm and others can leave, and spread above it,
// so that none is overloaded. GPUs are bin-packed instead, since they are dear and neighbours do not slow them.
#include "../common/each_eligible.hpp"
#include "../common/share_out.hpp"
#include "candidates.hpp"

namespace trimtab::policies {
namespace {

class Hybrid : public Policy {
public:
    static std::vector<Setting> settings() {
        using enum Setting::Type;
        return {{"threshold", number, 0.5, "Nodes are packed up to this utilisation, and levelled above it", 0, 1},
                {"top_k_absolute", integer, 1, "A request goes at random to one of at least this many best nodes", 1},
                {"top_k_fraction", number, 0.2, "The same as a share of all nodes; the larger applies", 0, 1},
                {"avoid_gpu_nodes", boolean, true, "Work that needs no GPU goes to nodes with GPUs last"},
                {"pack_gpus", boolean, true,
                 "GPU work goes to the node with the least free GPU; without this, the rule is Ray's own"}};
    }

    explicit Hybrid(const Context& context)
        : host_(context.host),
          threshold_(context.settings["threshold"].number()),
          top_k_absolute_(context.settings["top_k_absolute"].integer()),
          top_k_fraction_(context.settings["top_k_fraction"].number()),
          avoid_gpu_nodes_(context.settings["avoid_gpu_nodes"].boolean()),
          pack_gpus_(context.settings["pack_gpus"].boolean()) {}

    void place(Placement& placement) override {
        candidates_.observe(placement.nodes());
        const bool needs_gpu = placement.need(column::gpu) > 0;
        const bool packs = needs_gpu && pack_gpus_;
        const Score score{packs ? Order::least_free_gpu : Order::least_loaded, threshold_};

        std::int64_t left = placement.count();
        if (avoid_gpu_nodes_ && !needs_gpu) {
            left = place_in(placement, Pool::with_room_and_no_gpus, score, left);
            if (left > 0) left = place_in(placement, Pool::with_room_and_gpus, score, left);
        } else {
            left = place_in(placement, Pool::with_room, score, left);
        }
        if (left < placement.count() || placement.hypothetical()) return;

        // GPU work waits for the node with the most free GPU; other work follows the rule as if every node had room.
        const Score waiting{packs ? Order::most_free_gpu : Order::least_loaded, threshold_};
        placement.queue_on(choose(placement, Pool::all, waiting));
    }

private:
    /// Returns how many of the `count` requests are left.
    std::int64_t place_in(Placement& placement, Pool pool, Score score, std::int64_t count) {
        if (placement.count() > 1 || placement.hypothetical()) return place_many(placement, pool, score, count);
        const std::uint32_t node = choose(placement, pool, score);
        if (node == no_index) return 1;
        placement.pick(node);
        return 0;
    }

    /// The preferred node if none is better, or else one of the k best. `no_index` if the pool is empty.
    std::uint32_t choose(const Placement& placement, Pool pool, Score score) {
        const Nodes nodes = placement.nodes();
        const bool by_load = score.order == Order::least_loaded;
        const auto share = static_cast<std::int64_t>(top_k_fraction_ * nodes.size());
        const std::int64_t k = by_load ? std::max(top_k_absolute_, share) : 1;
        const auto choices = static_cast<std::uint64_t>(candidates_.find(placement, pool, score, k));
        if (choices == 0) return no_index;

        const std::uint32_t preferred = placement.preferred();
        if (by_load && preferred != no_index && is_in(pool, placement, preferred) &&
            score(nodes, preferred) <= score(nodes, candidates_.at(0))) {
            return preferred;
        }
        return candidates_.at(choices > 1 ? static_cast<std::int64_t>(host_.random() % choices) : 0);
    }

    /// Does what `count` single choices with k = 1 would, and returns how many requests are left.
    std::int64_t place_many(Placement& placement, Pool pool, Score rule, std::int64_t count) {
        const std::array needs{placement.need(column::cpu), placement.need(column::memory),
                               placement.need(column::object_store)};
        // The tightest GPU node stays the tightest as it takes more, so only the load has to follow.
        const auto score = [&, nodes = placement.nodes()](std::uint32_t node, std::int64_t taken) {
            return rule(nodes, node, {taken * needs[0], taken * needs[1], taken * needs[2]});
        };
        shares_.clear();
        std::int64_t left = count;
        std::int64_t without_room = count;
        std::size_t packed = 0;
        const auto consider = [&](std::uint32_t node) {
            if (!is_in(pool, placement, node)) return true;
            const std::int64_t room =
                placement.nodes().room(node, placement.needs(), std::min(count, placement.max_per_node()));
            shares_.push_back({.node = node, .turn = static_cast<std::uint32_t>(shares_.size()), .most = room});
            without_room -= std::min(without_room, room);
            // Once there is room to choose from, nodes are packed to the threshold in turn. Often that is enough.
            for (; without_room == 0 && left > 0 && packed < shares_.size(); ++packed) {
                Share& share = shares_[packed];
                const auto below_threshold = [&](std::int64_t taken) { return score(share.node, taken) == 0; };
                share.count = std::min(left, first_failing(share, below_threshold));
                left -= share.count;
            }
            return left > 0;
        };
        const std::uint32_t preferred = rule.order == Order::least_loaded ? placement.preferred() : no_index;
        if (preferred == no_index || consider(preferred)) {
            each_eligible(placement, [&](std::uint32_t node) { return node == preferred || consider(node); });
        }

        left = share_out(shares_, left, score);
        for (const Share& share : shares_) {
            if (share.count > 0) placement.pick(share.node, share.count);
        }
        return left;
    }

    Host host_;
    double threshold_;
    std::int64_t top_k_absolute_;
    double top_k_fraction_;
    bool avoid_gpu_nodes_;
    bool pack_gpus_;
    Candidates candidates_;
    std::vector<Share> shares_;
};

}  // namespace
}  // namespace trimtab::policies

TRIMTAB_POLICY(trimtab::policies::Hybrid, "hybrid",
               "Packs nodes up to a threshold and spreads above it; bin-packs GPUs");
