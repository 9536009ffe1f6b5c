#include "planner/cheapest/rounding.hpp"

#include <array>
#include <cmath>

#include "planner/cheapest/polish.hpp"

namespace trimtab::planner {
namespace {

constexpr int max_levels = 24;
constexpr int rounds_per_level = 1;
/// Once the work left is this small a share of the whole, how it is bought no longer matters.
constexpr double negligible_rest = 0.005;
/// Whole hosts that cost no more than this share over the fractions are good enough.
constexpr double good_enough = 0.01;
constexpr double whole_host = 1 - 1e-6;

/// One way to round. Which one works best differs from order to order.
struct Tactic {
    double round_up_from = 1;    ///< a fraction at least this large becomes a host at once
    std::int64_t held_back = 0;  ///< whole hosts of each pattern that the first level leaves open
    bool dearest_first = false;  ///< when only fractions are left, which one becomes a host
};

constexpr std::array tactics{Tactic{.round_up_from = 0.6}, Tactic{.dearest_first = true},
                             Tactic{.round_up_from = 0.9, .held_back = 1}};

/// Settles on some hosts of the solution, solves again for the rest, and so on down.
class Dive {
public:
    Dive(const Order& order, Packer& packer, const Master& solved, Budget budget, Tactic tactic)
        : order_(order), solved_(solved), budget_(std::move(budget)), left_(order.counts()), tactic_(tactic) {
        std::optional<Relaxation> rest;
        const Master* master = &solved;
        for (int level = 0; level < max_levels && settle(*master, level == 0 ? tactic.held_back : 0); ++level) {
            if (value_left() <= negligible_rest * solved.cost()) break;
            std::vector<Pattern> known = master->patterns();
            rest.emplace(order, packer, left_, budget_, solved.markups(), std::move(known));
            if (!rest->improve(rounds_per_level)) break;
            master = &rest->master();
        }
        polish(order, lots_, budget_, solved.values(), solved.markups());
    }

    /// Comparable with the relaxation's objective.
    double cost() const {
        double total = 0;
        for (const Lot& lot : lots_) {
            total += lot.pattern.cost * solved_.markups()[lot.pattern.type] * static_cast<double>(lot.count);
        }
        for (std::size_t kind = 0; kind < left_.size(); ++kind) {
            total += std::max(order_.kinds()[kind].value, solved_.values()[kind]) * static_cast<double>(left_[kind]);
        }
        return total;
    }

    std::vector<Lot>& lots() { return lots_; }

private:
    double value_left() const {
        double value = 0;
        for (std::size_t kind = 0; kind < left_.size(); ++kind) {
            value += order_.kinds()[kind].value * static_cast<double>(left_[kind]);
        }
        return value;
    }

    bool take(const Pattern& pattern, std::int64_t count) {
        count = std::min(count, budget_.units(pattern.type));
        for (const Portion& portion : pattern.packing) count = std::min(count, left_[portion.pending] / portion.count);
        if (count <= 0) return false;
        for (const Portion& portion : pattern.packing) left_[portion.pending] -= portion.count * count;
        budget_.spend(pattern.type, count);
        lots_.push_back({pattern, count});
        return true;
    }

    /// False if no host could be taken.
    bool settle(const Master& master, std::int64_t held_back) {
        std::vector<std::pair<double, const Pattern*>> used;
        for (std::size_t index = 0; index < master.patterns().size(); ++index) {
            if (master.hosts(index) > 1 - whole_host) used.emplace_back(master.hosts(index), &master.patterns()[index]);
        }
        std::ranges::stable_sort(used, std::greater{}, [&](const auto& entry) {
            return entry.first * (tactic_.dearest_first ? entry.second->cost : 1);
        });

        const std::size_t before = lots_.size();
        for (auto& [hosts, pattern] : used) {
            const double whole = std::floor(hosts + 1 - whole_host);
            take(*pattern, static_cast<std::int64_t>(whole) - held_back);
            hosts -= whole;
        }
        for (const auto& [fraction, pattern] : used) {
            if (held_back == 0 && fraction >= tactic_.round_up_from) take(*pattern, 1);
        }
        return lots_.size() > before ||
               std::ranges::any_of(used, [&](const auto& entry) { return take(*entry.second, 1); });
    }

    const Order& order_;
    const Master& solved_;
    Budget budget_;
    std::vector<std::int64_t> left_;
    Tactic tactic_;
    std::vector<Lot> lots_;
};

}  // namespace

std::vector<Lot> round_to_hosts(const Order& order, Packer& packer, const Master& solved, const Budget& budget) {
    std::vector<Lot> best;
    double least = std::numeric_limits<double>::infinity();
    for (const Tactic& tactic : tactics) {
        Dive dive(order, packer, solved, budget, tactic);
        if (dive.cost() < least * (1 - 1e-9)) {
            least = dive.cost();
            best = std::move(dive.lots());
        }
        if (least <= solved.objective() * (1 + good_enough) || packer.exhausted()) break;
    }
    return best;
}

}  // namespace trimtab::planner
