// Best fit: a request goes where it leaves the least over, which keeps large gaps whole and lets nodes empty.
#include "../common/each_eligible.hpp"

namespace trimtab::policies {
namespace {

class Binpack : public RankingPolicy {
public:
    /// A node that takes a request fits the next one better still, so filling the best node first is exact.
    double rank(const Placement& placement, std::uint32_t node) override {
        some_node_fits_ = true;
        return -weigh(placement, node, [](Amount free, Amount need) { return free - need; });
    }

    void place(Placement& placement) override {
        measure(placement.nodes());
        some_node_fits_ = false;
        RankingPolicy::place(placement);
        if (!some_node_fits_) placement.queue_on(nearest_to_fitting(placement));
    }

private:
    /// Sums an amount over the requested resources, each as a share of the most that any node has.
    template <class Part>
    double weigh(const Placement& placement, std::uint32_t node, Part part) const {
        double sum = 0;
        for (const Need& need : placement.needs()) {
            const Amount amount = part(placement.nodes().available(need.column)[node], need.amount);
            sum += static_cast<double>(amount) / largest_[need.column];
        }
        return sum;
    }

    std::uint32_t nearest_to_fitting(const Placement& placement) const {
        const auto lacking = [](Amount free, Amount need) { return std::max<Amount>(need - free, 0); };
        std::pair nearest(std::numeric_limits<double>::infinity(), no_index);
        each_eligible(placement, [&](std::uint32_t node) {
            nearest = std::min(nearest, {weigh(placement, node, lacking), node});
            return true;
        });
        return nearest.second;
    }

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
