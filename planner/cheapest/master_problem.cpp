#include "planner/cheapest/master_problem.hpp"

#include <ClpFactorization.hpp>
#include <ClpPrimalColumnDantzig.hpp>
#include <ClpSimplex.hpp>
#include <numeric>

namespace trimtab::planner {
namespace {

/// Leaving work uncovered costs this many times its usual price, and far more if no other tier could take it.
constexpr double penalty_with_alternative = 1e3;
constexpr double penalty_without = 1e5;
constexpr int max_pivots = 20'000;
constexpr std::size_t few_rows = 32;
/// Not the dense one, whose results would depend on which LAPACK is installed.
constexpr int small_factorization = 2;

/// The limits that this much work could reach, each scaled so that its largest coefficient is 1.
std::vector<Budget::SharedLimit> reachable_limits(const CoverProblem& cover, const Budget& budget, double requests) {
    std::vector<Budget::SharedLimit> limits = budget.shared_limits();
    for (const std::uint32_t type : cover.types()) {
        limits.push_back({static_cast<double>(budget.units(type)), std::vector<double>(cover.type_count())});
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

}  // namespace

MasterProblem::MasterProblem(const CoverProblem& cover, std::span<const std::int64_t> left, const Budget& budget,
                             std::vector<double> markups)
    : cover_(cover),
      limits_(reachable_limits(cover, budget, std::accumulate(left.begin(), left.end(), 0.0))),
      markups_(std::move(markups)),
      money_unit_(cover.kinds().front().value),
      solver_(std::make_unique<ClpSimplex>()),
      values_(left.size()) {
    std::vector<double> lower(left.begin(), left.end());
    std::vector<double> upper(left.size(), COIN_DBL_MAX);
    for (const Budget::SharedLimit& limit : limits_) {
        lower.push_back(-COIN_DBL_MAX);
        upper.push_back(limit.left);
    }
    // One column for each kind stands for leaving a request uncovered, so that the program is always feasible.
    std::vector<double> penalties;
    const double dearest = cover.cost(cover.types().back());
    for (const Kind& kind : cover.kinds()) {
        const double times = kind.has_alternative ? penalty_with_alternative : penalty_without;
        penalties.push_back((times * kind.value + 2 * dearest) / money_unit_);
    }
    std::vector<int> diagonal(left.size() + 1);
    std::iota(diagonal.begin(), diagonal.end(), 0);
    const std::vector<double> ones(left.size(), 1);

    solver_->setLogLevel(0);
    solver_->scaling(0);
    solver_->loadProblem(static_cast<int>(left.size()), static_cast<int>(lower.size()), diagonal.data(),
                         diagonal.data(), ones.data(), nullptr, nullptr, penalties.data(), lower.data(), upper.data());
    solver_->setMaximumIterations(max_pivots);
    // The programs are tiny, so set-up costs more than pivots do.
    ClpPrimalColumnDantzig pricing;
    solver_->setPrimalColumnPivotAlgorithm(pricing);
    solver_->setPersistenceFlag(1);
    if (lower.size() <= few_rows) solver_->factorization()->forceOtherFactorization(small_factorization);
}

MasterProblem::~MasterProblem() = default;

std::size_t MasterProblem::add(std::vector<Pattern> patterns) {
    std::vector<int> starts{0};
    std::vector<int> rows;
    std::vector<double> elements;
    std::vector<double> costs;
    for (Pattern& pattern : patterns) {
        Packing sorted = pattern.packing;
        std::ranges::sort(sorted);
        if (!known_.emplace(pattern.type, sorted).second) continue;
        for (const Portion& portion : sorted) {
            rows.push_back(static_cast<int>(portion.pending));
            elements.push_back(static_cast<double>(portion.count));
        }
        for (std::size_t limit = 0; limit < limits_.size(); ++limit) {
            if (limits_[limit].per_unit[pattern.type] == 0) continue;
            rows.push_back(static_cast<int>(values_.size() + limit));
            elements.push_back(limits_[limit].per_unit[pattern.type]);
        }
        starts.push_back(static_cast<int>(rows.size()));
        costs.push_back(scaled_cost(pattern));
        patterns_.push_back(std::move(pattern));
    }
    if (!costs.empty()) {
        solver_->addColumns(static_cast<int>(costs.size()), nullptr, nullptr, costs.data(), starts.data(), rows.data(),
                            elements.data());
    }
    return costs.size();
}

void MasterProblem::set_markups(std::vector<double> markups) {
    markups_ = std::move(markups);
    for (std::size_t index = 0; index < patterns_.size(); ++index) {
        solver_->setObjectiveCoefficient(static_cast<int>(values_.size() + index), scaled_cost(patterns_[index]));
    }
}

bool MasterProblem::solve() {
    solver_->primal();
    if (!solver_->isProvenOptimal()) return false;
    for (std::size_t kind = 0; kind < values_.size(); ++kind) {
        values_[kind] = std::max(solver_->dualRowSolution()[kind], 0.0) * money_unit_;
    }
    return true;
}

double MasterProblem::hosts(std::size_t pattern) const {
    return solver_->primalColumnSolution()[values_.size() + pattern];
}

double MasterProblem::objective() const {
    return solver_->objectiveValue() * money_unit_;
}

double MasterProblem::cost() const {
    double total = 0;
    for (std::size_t index = 0; index < patterns_.size(); ++index) total += hosts(index) * patterns_[index].cost;
    return total;
}

double MasterProblem::threshold(std::uint32_t type) const {
    double threshold = cover_.cost(type) * markups_[type];
    for (std::size_t limit = 0; limit < limits_.size(); ++limit) {
        threshold -= solver_->dualRowSolution()[values_.size() + limit] * limits_[limit].per_unit[type] * money_unit_;
    }
    return threshold;
}

bool MasterProblem::is_limited() const {
    const auto prices = std::span(solver_->dualRowSolution() + values_.size(), limits_.size());
    return std::ranges::any_of(prices, [](double price) { return price < -1e-7; });
}

}  // namespace trimtab::planner
