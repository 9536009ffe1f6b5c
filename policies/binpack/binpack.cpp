// Best fit: a request goes where it leaves the least over, which keeps large gaps whole and lets nodes empty.
#include "../common/room.hpp"

namespace trimtab::policies {
namespace {

class Binpack : public RankingPolicy {
public:
    /// A node that takes a request fits the next one better still, so filling the best node first is exact.
    double rank(const Placement& placement, std::uint32_t node) override {
        some_node_fits_ = true;
        double left_over = 0;
        for (const Need& need : placement.needs()) {
            const Amount free = placement.nodes().available(need.column)[node];
            left_over += static_cast<double>(free - need.amount) / largest_[need.column];
        }
        return -left_over;
    }

    void place(Placement& placement) override {
        measure(placement.nodes());
        some_node_fits_ = false;
        RankingPolicy::place(placement);
        if (!some_node_fits_) placement.queue_on(nearest_to_fitting(placement));
    }

private:
    /// To add CPUs to bytes, each resource counts as a share of the most that any node has.
    void measure(const Nodes& nodes) {
        if (std::exchange(generation_, nodes.generation()) == nodes.generation()) return;
        largest_.clear();
        for (std::uint32_t column = 0; column < nodes.column_count(); ++column) {
            largest_.push_back(static_cast<double>(std::max<Amount>(std::ranges::max(nodes.total(column)), 1)));
        }
    }

    std::uint64_t generation_ = 0;
    std::vector<double> largest_;  ///< by column
    bool some_node_fits_ = false;
};

}  // namespace
}  // namespace trimtab::policies

TRIMTAB_POLICY(trimtab::policies::Binpack, "binpack", "Puts each request where it leaves the least room over");
