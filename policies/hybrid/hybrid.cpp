// Ray's hybrid rule: pack nodes up to a threshold, so that they stay warm and others can leave, and spread above it,
// so that none is overloaded. GPUs are bin-packed instead, since they are dear and neighbours do not slow them.
#include <array>
#include <cstring>

#include "share_out.hpp"
#include "trimtab/policy.hpp"

namespace trimtab::policies {
namespace {

/// Calls `visit` for each eligible node in order of id, until it returns false.
template <class Visit>
void each_eligible(const Placement& placement, Visit visit) {
    const auto eligible = placement.eligible();
    for (std::size_t node = 0; node < eligible.size(); ++node) {
        if (eligible[node] == 0) {
            const void* next = std::memchr(&eligible[node], 1, eligible.size() - node);
            if (next == nullptr) return;
            node = static_cast<const std::uint8_t*>(next) - eligible.data();
        }
        if (!visit(static_cast<std::uint32_t>(node))) return;
    }
}

/// Lower is better: the free GPU for GPU work, and for other work the utilisation, or 0 below the threshold.
class Score {
public:
    Score(const Placement& placement, double threshold)
        : nodes_(placement.nodes()),
          threshold_(threshold),
          packs_gpus_(placement.need(column::gpu) > 0),
          needs_{placement.need(column::cpu), placement.need(column::memory), placement.need(column::object_store)} {}

    bool packs_gpus() const { return packs_gpus_; }

    /// Once the node has `taken` more of the requests. The tightest GPU node stays the tightest, so it needs no update.
    double operator()(std::uint32_t node, std::int64_t taken = 0) const {
        if (packs_gpus_) return static_cast<double>(nodes_.available(column::gpu)[node]);
        double utilisation = 0;
        for (const std::uint32_t load : {column::cpu, column::memory, column::object_store}) {
            const Amount total = nodes_.total(load)[node];
            const Amount used = total - nodes_.available(load)[node] + taken * needs_[load];
            if (used > 0) utilisation = std::max(utilisation, static_cast<double>(used) / static_cast<double>(total));
        }
        return utilisation < threshold_ ? 0 : utilisation;
    }

private:
    Nodes nodes_;
    double threshold_;
    bool packs_gpus_;
    std::array<Amount, 3> needs_;
};

class Hybrid : public Policy {
public:
    static std::vector<Setting> settings() {
        using enum Setting::Type;
        return {{"threshold", number, 0.5, "Nodes are packed up to this utilisation, and levelled above it", 0, 1},
                {"top_k_absolute", integer, 1, "A request goes at random to one of at least this many best nodes", 1},
                {"top_k_fraction", number, 0.2, "The same as a share of all nodes; the larger applies", 0, 1},
                {"avoid_gpu_nodes", boolean, true, "Work that needs no GPU goes to nodes with GPUs last"}};
    }

    explicit Hybrid(const Context& context)
        : host_(context.host),
          threshold_(context.settings["threshold"].number()),
          top_k_absolute_(context.settings["top_k_absolute"].integer()),
          top_k_fraction_(context.settings["top_k_fraction"].number()),
          avoid_gpu_nodes_(context.settings["avoid_gpu_nodes"].boolean()) {}

    void place(Placement& placement) override {
        const Score score(placement, threshold_);
        const auto gpus = placement.nodes().total(column::gpu);
        const bool avoids = avoid_gpu_nodes_ && !score.packs_gpus();
        const bool counted = placement.count() > 1 || placement.hypothetical();

        std::int64_t left = placement.count();
        for (const bool last_resort : {false, true}) {
            if (left == 0 || (last_resort && !avoids)) break;
            const auto open = [&](std::uint32_t node) {
                return (avoids && gpus[node] > 0) == last_resort && placement.fits(node);
            };
            if (counted) {
                left = place_many(placement, score, open, left);
            } else if (const std::uint32_t node = choose(placement, score, open); node != no_index) {
                placement.pick(node);
                left = 0;
            }
        }
        if (left == placement.count() && !placement.hypothetical()) placement.queue_on(to_wait_for(placement, score));
    }

private:
    /// One of the k best nodes that are `open`, or `no_index` if none is.
    template <class Open>
    std::uint32_t choose(const Placement& placement, const Score& score, Open open) {
        const auto share = static_cast<std::int64_t>(top_k_fraction_ * placement.nodes().size());
        const std::int64_t k = score.packs_gpus() ? 1 : std::max(top_k_absolute_, share);
        ranked_.clear();
        std::int64_t unbeatable = 0;
        each_eligible(placement, [&](std::uint32_t node) {
            if (open(node) && ranked_.emplace_back(score(node), node).first == 0) ++unbeatable;
            return unbeatable < k;
        });
        if (ranked_.empty()) return no_index;

        const std::uint32_t preferred = score.packs_gpus() ? no_index : placement.preferred();
        if (preferred != no_index && open(preferred) && score(preferred) <= std::ranges::min(ranked_).first) {
            return preferred;
        }
        const auto choices = static_cast<std::uint64_t>(std::min<std::int64_t>(k, std::ssize(ranked_)));
        const auto chosen = ranked_.begin() + static_cast<std::ptrdiff_t>(choices > 1 ? host_.random() % choices : 0);
        std::ranges::nth_element(ranked_, chosen);
        return chosen->second;
    }

    /// Does what `count` single choices with k = 1 would, and returns how many requests are left.
    template <class Open>
    std::int64_t place_many(Placement& placement, const Score& score, Open open, std::int64_t count) {
        shares_.clear();
        std::int64_t left = count;
        std::int64_t without_room = count;
        std::size_t packed = 0;
        const auto consider = [&](std::uint32_t node) {
            if (!open(node)) return true;
            const std::int64_t room =
                placement.nodes().room(node, placement.needs(), std::min(count, placement.max_per_node()));
            shares_.push_back({.node = node, .turn = static_cast<std::uint32_t>(shares_.size()), .most = room});
            without_room -= std::min(without_room, room);
            // Once there is room to choose from, nodes are packed to the threshold in turn. Often that is enough.
            for (; without_room == 0 && left > 0 && packed < shares_.size(); ++packed) {
                Share& share = shares_[packed];
                const auto below_threshold = [&](std::int64_t taken) { return score(share.node, taken) == 0; };
                share.count = std::min(left, first_unwanted(share, below_threshold));
                left -= share.count;
            }
            return left > 0;
        };
        const std::uint32_t preferred = score.packs_gpus() ? no_index : placement.preferred();
        if (preferred == no_index || consider(preferred)) {
            each_eligible(placement, [&](std::uint32_t node) { return node == preferred || consider(node); });
        }

        left = share_out(shares_, left, score);
        for (const Share& share : shares_) {
            if (share.count > 0) placement.pick(share.node, share.count);
        }
        return left;
    }

    /// GPU work waits for the node with the most free GPU; other work follows the rule as if every node had room.
    std::uint32_t to_wait_for(const Placement& placement, const Score& score) {
        if (!score.packs_gpus()) {
            return choose(placement, score, [&](std::uint32_t node) { return placement.eligible()[node] != 0; });
        }
        std::uint32_t freest = no_index;
        each_eligible(placement, [&](std::uint32_t node) {
            if (freest == no_index || score(node) > score(freest)) freest = node;
            return true;
        });
        return freest;
    }

    Host host_;
    double threshold_;
    std::int64_t top_k_absolute_;
    double top_k_fraction_;
    bool avoid_gpu_nodes_;
    std::vector<std::pair<double, std::uint32_t>> ranked_;
    std::vector<Share> shares_;
};

}  // namespace
}  // namespace trimtab::policies

TRIMTAB_POLICY(trimtab::policies::Hybrid, "hybrid",
               "Packs nodes up to a threshold and spreads above it; bin-packs GPUs");
