// Best fit: a request goes where it leaves the least over, which keeps large gaps whole and lets nodes empty.
#include "../common/room.hpp"

namespace trimtab::policies {
namespace {

class Binpack : public Policy {
public:
    /// A node that takes a request fits the next one better still, so filling the best node first is exact.
    void place(Placement& placement) override {
        measure(placement);
        fitting_.clear();
        each_eligible(placement, [&](std::uint32_t node) {
            if (placement.fits(node)) fitting_.emplace_back(left_over(placement, node), node);
            return true;
        });
        if (fitting_.empty()) return placement.queue_on(nearest_to_fitting(placement));

        std::int64_t left = placement.count();
        std::ranges::partial_sort(fitting_, fitting_.begin() + std::min(std::ssize(fitting_), left));
        for (auto best = fitting_.begin(); left > 0 && best != fitting_.end(); ++best) {
            const std::int64_t count = std::min(left, placement.room(best->second));
            placement.pick(best->second, count);
            left -= count;
        }
    }

private:
    /// The most that any node has of a resource.
    struct Largest {
        std::uint64_t generation = 0;
        double amount = 0;
    };

    /// Only what is asked for, since there may be thousands of other resources.
    void measure(const Placement& placement) {
        const Nodes nodes = placement.nodes();
        largest_.resize(nodes.column_count());
        for (const Need& need : placement.needs()) {
            if (largest_[need.column].generation == nodes.generation()) continue;
            const Amount most = std::max<Amount>(std::ranges::max(nodes.total(need.column)), 1);
            largest_[need.column] = {nodes.generation(), static_cast<double>(most)};
        }
    }

    /// To add CPUs to bytes, each resource counts as a share of the most that any node has.
    double left_over(const Placement& placement, std::uint32_t node) const {
        double sum = 0;
        for (const Need& need : placement.needs()) {
            const Amount free = placement.nodes().available(need.column)[node];
            sum += static_cast<double>(free - need.amount) / largest_[need.column].amount;
        }
        return sum;
    }

    std::vector<Largest> largest_;  ///< by column
    std::vector<std::pair<double, std::uint32_t>> fitting_;
};

}  // namespace
}  // namespace trimtab::policies

TRIMTAB_POLICY(trimtab::policies::Binpack, "binpack", "Puts each request where it leaves the least room over");
