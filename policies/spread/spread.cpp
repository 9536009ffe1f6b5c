// Round robin: each request goes to the next node in order of id that has room.
#include <ranges>

#include "../common/each_eligible.hpp"
#include "../common/share_out.hpp"

namespace trimtab::policies {
namespace {

class Spread : public Policy {
public:
    void place(Placement& placement) override {
        shares_.clear();
        each_in_turn(placement, [&](std::uint32_t node) {
            const auto turn = static_cast<std::uint32_t>(shares_.size());
            if (const std::int64_t room = placement.room(node); room > 0) shares_.push_back({node, turn, room});
            return std::ssize(shares_) < placement.count();
        });
        if (shares_.empty()) {
            each_in_turn(placement, [&](std::uint32_t node) {
                placement.queue_on(node);
                // Waiting work is spread too, but asking again does not use up another turn.
                if (!placement.repeat()) last_ = placement.nodes().id(node);
                return false;
            });
            return;
        }

        // Going round and round gives each request to the node that has had the fewest so far.
        share_out(shares_, placement.count(),
                  [](std::uint32_t, std::int64_t taken) { return static_cast<double>(taken); });
        for (const Share& share : shares_) placement.pick(share.node, share.count);
        const auto pick_order = [](const Share& share) { return std::pair(share.count, share.turn); };
        last_ = placement.nodes().id(std::ranges::max(shares_, {}, pick_order).node);
    }

private:
    /// Visits the eligible nodes once round, from the one after `last_`, until `visit` returns false.
    template <class Visit>
    void each_in_turn(const Placement& placement, Visit visit) const {
        const Nodes nodes = placement.nodes();
        const auto all = std::views::iota(std::uint32_t{0}, nodes.size());
        const auto had_its_turn = [&](std::uint32_t node) { return nodes.id(node) <= last_; };
        const auto next = static_cast<std::uint32_t>(std::ranges::partition_point(all, had_its_turn) - all.begin());
        bool more = true;
        each_eligible(
            placement, [&](std::uint32_t node) { return more = visit(node); }, next);
        if (more) each_eligible(placement, [&](std::uint32_t node) { return node < next && visit(node); });
    }

    std::string last_;  ///< an id, since indices shift as nodes come and go
    std::vector<Share> shares_;
};

}  // namespace
}  // namespace trimtab::policies

TRIMTAB_POLICY(trimtab::policies::Spread, "spread", "Gives requests to the nodes in turn");
