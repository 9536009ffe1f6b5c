#include "planner/cheapest/local_search.hpp"

namespace trimtab::planner {
namespace {

constexpr std::size_t hosts_tried = 8;
constexpr int max_repackings = 12;
/// A host that wastes less than this share of the whole plan's cost is left alone.
constexpr double negligible = 0.001;
constexpr double cost_tolerance = 1e-9;

Packing merged(Packing packing, const Packing& other) {
    for (const Portion& portion : other) {
        const auto same = std::ranges::find(packing, portion.pending, &Portion::pending);
        if (same == packing.end()) {
            packing.push_back(portion);
        } else {
            same->count += portion.count;
        }
    }
    // Kinds are in order of value, so the largest go in first.
    std::ranges::sort(packing);
    return packing;
}

class LocalSearch {
public:
    LocalSearch(const CoverProblem& cover, std::vector<Batch>& batches, Budget& budget, std::span<const double> values,
                std::span<const double> markups)
        : cover_(cover), batches_(batches), budget_(budget), values_(values), markups_(markups) {}

    void run() {
        for (Batch& batch : batches_) retype(batch);
        for (int round = 0; round < max_repackings && repack_worst_pair(); ++round) {
            std::erase_if(batches_, [](const Batch& batch) { return batch.count == 0; });
        }
    }

private:
    double cost(std::uint32_t type) const { return cover_.cost(type) * markups_[type]; }
    double cost(const Pattern& pattern) const { return pattern.cost * markups_[pattern.type]; }

    double waste(const Pattern& pattern) const {
        double wasted = cost(pattern);
        for (const Portion& portion : pattern.packing)
            wasted -= values_[portion.pending] * static_cast<double>(portion.count);
        return wasted;
    }

    void retype(Batch& batch) {
        budget_.spend(batch.pattern.type, -batch.count);
        std::vector<Pattern> candidates;
        for (const std::uint32_t type : cover_.types()) {
            if (type == batch.pattern.type || cost(type) > cost(batch.pattern) * (1 + cost_tolerance)) continue;
            if (cover_.holds(type, batch.pattern.packing) && budget_.units(type) >= batch.count) {
                candidates.push_back({type, batch.pattern.packing});
            }
        }
        cover_.apply_scorers(candidates);
        candidates.insert(candidates.begin(), batch.pattern);
        const double least =
            cost(std::ranges::min(candidates, {}, [&](const Pattern& candidate) { return cost(candidate); }));
        std::erase_if(candidates,
                      [&](const Pattern& candidate) { return cost(candidate) > least * (1 + cost_tolerance); });
        batch.pattern = candidates[cover_.preferred(candidates)];
        budget_.spend(batch.pattern.type, batch.count);
    }

    /// Fills a host of the type from `work`, and leaves the rest there.
    Packing fill(std::uint32_t type, Packing& work) const {
        Bin bin = cover_.host(type);
        Packing packing;
        for (Portion& portion : work) {
            const bool allowed = cover_.may_hold(type, portion.pending);
            const std::int64_t count = allowed ? cover_.room(bin, packing, portion.pending, portion.count) : 0;
            if (count == 0) continue;
            bin.take(cover_.kinds()[portion.pending].needs, count);
            packing.push_back({portion.pending, count});
            portion.count -= count;
        }
        std::erase_if(work, [](const Portion& portion) { return portion.count == 0; });
        return packing;
    }

    /// One or two hosts that hold the work for less than `to_beat`.
    std::vector<Pattern> cheaper_hosts(const Packing& work, double to_beat) const {
        std::vector<Pattern> best;
        for (const std::uint32_t type : cover_.types()) {
            if (cost(type) >= to_beat) continue;
            Packing rest = work;
            const Pattern first{type, fill(type, rest)};
            if (!cover_.holds(type, first.packing)) continue;
            if (rest.empty()) {
                to_beat = cost(type);
                best = {first};
            }
            const double least = -waste({type, rest, 0});
            for (auto other = cover_.types().begin(); !rest.empty() && other != cover_.types().end(); ++other) {
                if (cost(type) + cost(*other) >= to_beat || cost(*other) < least * 0.98) continue;
                Packing unplaced = rest;
                const Pattern second{*other, fill(*other, unplaced)};
                if (!unplaced.empty() || !cover_.holds(*other, second.packing)) continue;
                to_beat = cost(type) + cost(*other);
                best = {first, second};
            }
        }
        return best;
    }

    bool repack(std::size_t one, std::size_t other) {
        if (one == other && batches_[one].count < 2) return false;
        const double before = (cost(batches_[one].pattern) + cost(batches_[other].pattern)) * (1 - cost_tolerance);
        std::vector<Pattern> hosts =
            cheaper_hosts(merged(batches_[one].pattern.packing, batches_[other].pattern.packing), before);
        const std::size_t proposed = hosts.size();
        cover_.apply_scorers(hosts);
        if (hosts.empty() || hosts.size() < proposed) return false;

        Budget budget = budget_;
        for (const std::size_t batch : {one, other}) budget.spend(batches_[batch].pattern.type, -1);
        double after = 0;
        for (const Pattern& host : hosts) {
            if (budget.units(host.type) == 0) return false;
            budget.spend(host.type, 1);
            after += cost(host);
        }
        if (after >= before) return false;
        budget_ = budget;
        for (const std::size_t batch : {one, other}) --batches_[batch].count;
        for (Pattern& host : hosts) retype(batches_.emplace_back(Batch{std::move(host), 1}));
        return true;
    }

    bool repack_worst_pair() {
        double total = 0;
        std::vector<std::pair<double, std::size_t>> worst;
        for (const Batch& batch : batches_) {
            total += cost(batch.pattern) * static_cast<double>(batch.count);
            worst.emplace_back(-waste(batch.pattern), worst.size());
        }
        std::ranges::sort(worst);
        worst.resize(std::min(worst.size(), hosts_tried));
        for (auto one = worst.begin(); one != worst.end() && -one->first > negligible * total; ++one) {
            for (auto other = one; other != worst.end(); ++other) {
                const auto pair =
                    std::tuple(batches_[one->second].pattern.type, batches_[one->second].pattern.packing,
                               batches_[other->second].pattern.type, batches_[other->second].pattern.packing);
                if (tried_.insert(pair).second && repack(one->second, other->second)) return true;
            }
        }
        return false;
    }

    const CoverProblem& cover_;
    std::vector<Batch>& batches_;
    Budget& budget_;
    std::span<const double> values_;
    std::span<const double> markups_;
    std::set<std::tuple<std::uint32_t, Packing, std::uint32_t, Packing>> tried_;
};

}  // namespace

void improve_locally(const CoverProblem& cover, std::vector<Batch>& batches, Budget& budget,
                     std::span<const double> values, std::span<const double> markups) {
    LocalSearch(cover, batches, budget, values, markups).run();
}

}  // namespace trimtab::planner
