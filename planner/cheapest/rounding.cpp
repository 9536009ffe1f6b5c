#include "planner/cheapest/rounding.hpp"

#include <array>
#include <cmath>

#include "planner/cheapest/local_search.hpp"

namespace trimtab::planner {
namespace {

constexpr int max_levels = 24;
constexpr int rounds_per_level = 1;
/// Once the work left is this small a share of the whole, how it is bought no longer matters.
constexpr double negligible_rest = 0.005;
/// Whole hosts that cost no more than this share over the fractions are good enough.
constexpr double good_enough = 0.01;
constexpr double whole_host = 1 - 1e-6;

/// One way to round. Which one works best differs from problem to problem.
struct RoundingRule {
    double round_up_from = 1;    ///< a fraction at least this large becomes a host at once
    std::int64_t held_back = 0;  ///< whole hosts of each pattern that the first level leaves open
    bool dearest_first = false;  ///< when only fractions are left, which one becomes a host
};

constexpr std::array rounding_rules{RoundingRule{.round_up_from = 0.6}, RoundingRule{.dearest_first = true},
                                    RoundingRule{.round_up_from = 0.9, .held_back = 1}};

/// A diving heuristic: fixes some hosts of the solution, solves again for the rest, and repeats.
class Dive {
public:
    Dive(const CoverProblem& cover, Packer& packer, const MasterProblem& solved, Budget budget, RoundingRule rule)
        : cover_(cover), solved_(solved), budget_(std::move(budget)), left_(cover.counts()), rule_(rule) {
        std::optional<Relaxation> rest;
        const MasterProblem* master = &solved;
        for (int level = 0; level < max_levels && fix_hosts(*master, level == 0 ? rule.held_back : 0); ++level) {
            if (value_left() <= negligible_rest * solved.cost()) break;
            std::vector<Pattern> known = master->patterns();
            rest.emplace(cover, packer, left_, budget_, solved.markups(), std::move(known));
            rest->improve(rounds_per_level);
            master = &rest->master();
        }
        improve_locally(cover, batches_, budget_, solved.values(), solved.markups());
    }

    /// Comparable with the relaxation's objective.
    double cost() const {
        double total = 0;
        for (const Batch& batch : batches_) {
            total += batch.pattern.cost * solved_.markups()[batch.pattern.type] * static_cast<double>(batch.count);
        }
        for (std::size_t kind = 0; kind < left_.size(); ++kind) {
            total += std::max(cover_.kinds()[kind].value, solved_.values()[kind]) * static_cast<double>(left_[kind]);
        }
        return total;
    }

    std::vector<Batch>& batches() { return batches_; }

private:
    double value_left() const {
        double value = 0;
        for (std::size_t kind = 0; kind < left_.size(); ++kind) {
            value += cover_.kinds()[kind].value * static_cast<double>(left_[kind]);
        }
        return value;
    }

    bool take(const Pattern& pattern, std::int64_t count) {
        count = std::min(count, budget_.units(pattern.type));
        for (const Portion& portion : pattern.packing) count = std::min(count, left_[portion.pending] / portion.count);
        if (count <= 0) return false;
        for (const Portion& portion : pattern.packing) left_[portion.pending] -= portion.count * count;
        budget_.spend(pattern.type, count);
        batches_.push_back({pattern, count});
        return true;
    }

    /// False if no host could be taken.
    bool fix_hosts(const MasterProblem& master, std::int64_t held_back) {
        std::vector<std::pair<double, const Pattern*>> used;
        for (std::size_t index = 0; index < master.patterns().size(); ++index) {
            if (master.hosts(index) > 1 - whole_host) used.emplace_back(master.hosts(index), &master.patterns()[index]);
        }
        std::ranges::stable_sort(used, std::greater{}, [&](const auto& entry) {
            return entry.first * (rule_.dearest_first ? entry.second->cost : 1);
        });

        const std::size_t before = batches_.size();
        for (auto& [hosts, pattern] : used) {
            const double whole = std::floor(hosts + 1 - whole_host);
            take(*pattern, static_cast<std::int64_t>(whole) - held_back);
            hosts -= whole;
        }
        for (const auto& [fraction, pattern] : used) {
            if (held_back == 0 && fraction >= rule_.round_up_from) take(*pattern, 1);
        }
        return batches_.size() > before ||
               std::ranges::any_of(used, [&](const auto& entry) { return take(*entry.second, 1); });
    }

    const CoverProblem& cover_;
    const MasterProblem& solved_;
    Budget budget_;
    std::vector<std::int64_t> left_;
    RoundingRule rule_;
    std::vector<Batch> batches_;
};

}  // namespace

std::vector<Batch> round_to_hosts(const CoverProblem& cover, Packer& packer, const MasterProblem& solved,
                                  const Budget& budget) {
    std::vector<Batch> best;
    double least = std::numeric_limits<double>::infinity();
    for (const RoundingRule& rule : rounding_rules) {
        Dive dive(cover, packer, solved, budget, rule);
        if (dive.cost() < least * (1 - 1e-9)) {
            least = dive.cost();
            best = std::move(dive.batches());
        }
        if (least <= solved.objective() * (1 + good_enough) || packer.exhausted()) break;
    }
    return best;
}

}  // namespace trimtab::planner
