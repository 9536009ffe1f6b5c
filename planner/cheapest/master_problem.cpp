#include "planner/cheapest/master_problem.hpp"

#include <boost/container_hash/hash.hpp>
#include <numeric>

namespace trimtab::planner {
namespace {

/// Leaving work uncovered costs this many times its usual price, and far more if no other tier could take it.
constexpr double penalty_with_alternative = 1e3;
constexpr double penalty_without = 1e5;

/// The limits that this much work could reach, each scaled so that its largest coefficient is 1.
std::vector<Budget::SharedLimit> reachable_limits(const CoverProblem& cover, const Budget& budget, double requests) {
    std::vector<Budget::SharedLimit> limits = budget.shared_limits();
    for (const std::uint32_t type : cover.types()) {
        const auto units = static_cast<double>(budget.units(type));
        if (units >= requests || (units > 0 && !budget.has_own_cap(type))) continue;
        limits.push_back({units, std::vector<double>(cover.type_count())});
        limits.back().per_unit[type] = 1;
    }
    for (Budget::SharedLimit& limit : limits) {
        double largest = 0;
        for (const std::uint32_t type : cover.types()) largest = std::max(largest, limit.per_unit[type]);
        limit.left = largest > 0 ? limit.left / largest : requests;
        for (double& amount : limit.per_unit) amount = largest > 0 ? amount / largest : 0;
    }
    std::erase_if(limits, [&](const Budget::SharedLimit& limit) { return limit.left >= requests; });
    return limits;
}

/// A kind's row counts in hosts full of it, and is negated, since it has to be covered at least.
double row_scale(const Kind& kind) {
    return -1 / static_cast<double>(kind.usual_copies);
}

std::vector<double> bounds_of(const CoverProblem& cover, std::span<const std::int64_t> left,
                              const std::vector<Budget::SharedLimit>& limits) {
    std::vector<double> bounds;
    bounds.reserve(left.size() + limits.size());
    for (const std::int64_t count : left)
        bounds.push_back(static_cast<double>(count) * row_scale(cover.kinds()[bounds.size()]));
    for (const Budget::SharedLimit& limit : limits) bounds.push_back(limit.left);
    return bounds;
}

/// The order of the portions does not count.
std::size_t hash_of(const Pattern& pattern) {
    std::size_t sum = pattern.type;
    for (const Portion& portion : pattern.packing) {
        std::size_t hash = 0;
        boost::hash_combine(hash, portion.pending);
        boost::hash_combine(hash, portion.count);
        sum += hash;
    }
    return sum;
}

}  // namespace

MasterProblem::MasterProblem(const CoverProblem& cover, std::span<const std::int64_t> left, const Budget& budget,
                             std::vector<double> markups)
    : cover_(cover),
      limits_(reachable_limits(cover, budget, std::accumulate(left.begin(), left.end(), 0.0))),
      markups_(std::move(markups)),
      money_unit_(cover.cost(cover.types().back())),
      program_(bounds_of(cover, left, limits_)),
      values_(left.size()) {
    // One column for each kind stands for leaving it uncovered, so that the program is always feasible.
    for (std::uint32_t row = 0; row < left.size(); ++row) {
        const Kind& kind = cover.kinds()[row];
        const double times = kind.has_alternative ? penalty_with_alternative : penalty_without;
        const double penalty = (times * kind.value / money_unit_ + 2) * static_cast<double>(kind.usual_copies);
        const std::size_t column = program_.add_column(penalty, std::array{LinearProgram::Entry{row, -1}});
        if (left[row] > 0) program_.start_with(column);
    }
}

std::size_t MasterProblem::add(std::vector<Pattern> patterns) {
    const std::size_t before = patterns_.size();
    boost::container::small_vector<LinearProgram::Entry, 16> entries;
    for (Pattern& pattern : patterns) {
        if (!known_.insert(hash_of(pattern)).second) continue;
        entries.clear();
        for (const auto& [kind, count] : pattern.packing)
            entries.push_back({kind, static_cast<double>(count) * row_scale(cover_.kinds()[kind])});
        for (std::uint32_t limit = 0; limit < limits_.size(); ++limit) {
            const double amount = limits_[limit].per_unit[pattern.type];
            if (amount != 0) entries.push_back({row_of(limit), amount});
        }
        const std::size_t column = program_.add_column(scaled_cost(pattern), {entries.data(), entries.size()});
        if (!solved_ && limits_.empty() && entries.size() == 1) program_.start_with(column);
        patterns_.push_back(std::move(pattern));
    }
    return patterns_.size() - before;
}

void MasterProblem::set_markups(std::vector<double> markups) {
    markups_ = std::move(markups);
    for (std::size_t index = 0; index < patterns_.size(); ++index)
        program_.set_cost(values_.size() + index, scaled_cost(patterns_[index]));
}

void MasterProblem::solve() {
    program_.solve();
    solved_ = true;
    for (std::uint32_t kind = 0; kind < values_.size(); ++kind)
        values_[kind] = std::max(program_.price(kind), 0.0) * -row_scale(cover_.kinds()[kind]) * money_unit_;
}

double MasterProblem::cost() const {
    double total = 0;
    for (std::size_t index = 0; index < patterns_.size(); ++index) total += hosts(index) * patterns_[index].cost;
    return total;
}

double MasterProblem::threshold(std::uint32_t type) const {
    double threshold = cover_.cost(type) * markups_[type];
    for (std::uint32_t limit = 0; limit < limits_.size(); ++limit)
        threshold += program_.price(row_of(limit)) * limits_[limit].per_unit[type] * money_unit_;
    return threshold;
}

bool MasterProblem::is_limited() const {
    for (std::uint32_t limit = 0; limit < limits_.size(); ++limit) {
        if (program_.price(row_of(limit)) > 1e-7) return true;
    }
    return false;
}

}  // namespace trimtab::planner
