#include "planner/cheapest/exact.hpp"

#include <numeric>

namespace trimtab::planner {
namespace {

constexpr std::size_t max_exact_kinds = 5;
constexpr std::size_t max_hosts = 24;
constexpr std::int64_t max_steps = 5'000;
constexpr double tolerance = 1e-9;

/// Infinite if the batches leave work over.
double full_cost(const CoverProblem& cover, const std::vector<Batch>& batches) {
    std::vector<std::int64_t> left = cover.counts();
    double cost = 0;
    for (const Batch& batch : batches) {
        cost += batch.pattern.cost * static_cast<double>(batch.count);
        for (const Portion& portion : batch.pattern.packing) left[portion.pending] -= portion.count * batch.count;
    }
    return std::ranges::max(left) > 0 ? std::numeric_limits<double>::infinity() : cost;
}

/// Branch and bound over full hosts.
class ExactSearch {
public:
    ExactSearch(const CoverProblem& cover, Budget budget, std::span<const double> values, double to_beat)
        : cover_(cover), budget_(std::move(budget)), values_(values), left_(cover.counts()), to_beat_(to_beat) {
        for (const std::uint32_t type : cover.types()) list_hosts({type, {}, cover.cost(type)}, cover.host(type), 0);
        if (hosts_.empty() || steps_ > max_steps) return;
        std::ranges::stable_sort(hosts_, std::greater{}, [&](const Pattern& host) { return yield(host); });
        best_yield_ = std::max(yield(hosts_.front()), tolerance);
        extend(0);
    }

    std::vector<Pattern>& best() { return best_; }

private:
    double yield(const Pattern& host) const {
        double value = 0;
        for (const Portion& portion : host.packing)
            value += values_[portion.pending] * static_cast<double>(portion.count);
        return value / host.cost;
    }

    // NOLINTNEXTLINE(misc-no-recursion): no deeper than max_exact_kinds
    void list_hosts(const Pattern& host, const Bin& bin, std::uint32_t kind) {
        if (kind == left_.size()) {
            if (!host.packing.empty()) hosts_.push_back(host);
            return;
        }
        const std::int64_t most =
            cover_.may_hold(host.type, kind) ? cover_.room(bin, host.packing, kind, left_[kind]) : 0;
        const std::int64_t least = kind + 1 == left_.size() ? most : 0;
        for (std::int64_t count = most; count >= least && ++steps_ <= max_steps; --count) {
            Pattern fuller = host;
            Bin rest = bin;
            if (count > 0) fuller.packing.push_back({kind, count});
            rest.take(cover_.kinds()[kind].needs, count);
            list_hosts(fuller, rest, kind + 1);
        }
    }

    // NOLINTNEXTLINE(misc-no-recursion): no deeper than max_hosts
    void extend(double spent) {
        const double least_more = std::inner_product(values_.begin(), values_.end(), left_.begin(), 0.0) / best_yield_;
        if (spent + least_more >= to_beat_ * (1 - tolerance)) return;
        const auto next = std::ranges::find_if(left_, [](std::int64_t count) { return count > 0; }) - left_.begin();
        if (next == std::ssize(left_)) {
            to_beat_ = spent;
            best_ = chosen_;
            return;
        }
        const auto [seen, fresh] = least_spent_.try_emplace({left_, chosen_.size()}, spent);
        if (chosen_.size() == max_hosts || (!fresh && seen->second <= spent)) return;
        seen->second = spent;

        for (const Pattern& full : hosts_) {
            if (std::ranges::find(full.packing, next, &Portion::pending) == full.packing.end()) continue;
            if (++steps_ > max_steps) return;
            Pattern host = full;
            for (Portion& portion : host.packing) portion.count = std::min(portion.count, left_[portion.pending]);
            std::erase_if(host.packing, [](const Portion& portion) { return portion.count == 0; });
            if (budget_.units(host.type) == 0 || !cover_.holds(host.type, host.packing)) continue;
            account(host, 1);
            chosen_.push_back(host);
            extend(spent + host.cost);
            chosen_.pop_back();
            account(host, -1);
        }
    }

    void account(const Pattern& host, std::int64_t count) {
        budget_.spend(host.type, count);
        for (const Portion& portion : host.packing) left_[portion.pending] -= portion.count * count;
    }

    const CoverProblem& cover_;
    Budget budget_;
    std::span<const double> values_;
    std::vector<std::int64_t> left_;
    double to_beat_;
    double best_yield_ = 1;
    std::int64_t steps_ = 0;
    std::vector<Pattern> hosts_;
    std::vector<Pattern> chosen_;
    std::vector<Pattern> best_;
    /// By the work left and the number of hosts taken, which a limit may count.
    std::map<std::pair<std::vector<std::int64_t>, std::size_t>, double> least_spent_;
};

}  // namespace

void improve_exactly(const CoverProblem& cover, const Budget& budget, std::span<const double> values,
                     std::vector<Batch>& batches) {
    if (cover.kinds().size() > max_exact_kinds) return;
    const double to_beat = full_cost(cover, batches);
    std::vector<Pattern> hosts = std::move(ExactSearch(cover, budget, values, to_beat).best());
    cover.apply_scorers(hosts);
    std::vector<Batch> found;
    found.reserve(hosts.size());
    for (Pattern& host : hosts) found.push_back({std::move(host), 1});
    if (full_cost(cover, found) < to_beat * (1 - tolerance)) batches = std::move(found);
}

}  // namespace trimtab::planner
