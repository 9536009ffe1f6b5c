#include "planner/cheapest/polish.hpp"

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

class Polisher {
public:
    Polisher(const Order& order, std::vector<Lot>& lots, Budget& budget, std::span<const double> values,
             std::span<const double> markups)
        : order_(order), lots_(lots), budget_(budget), values_(values), markups_(markups) {}

    void run() {
        for (Lot& lot : lots_) retype(lot);
        for (int round = 0; round < max_repackings && repack_worst_pair(); ++round) {
            std::erase_if(lots_, [](const Lot& lot) { return lot.count == 0; });
        }
    }

private:
    double cost(std::uint32_t type) const { return order_.cost(type) * markups_[type]; }
    double cost(const Pattern& pattern) const { return pattern.cost * markups_[pattern.type]; }

    double waste(const Pattern& pattern) const {
        double wasted = cost(pattern);
        for (const Portion& portion : pattern.packing)
            wasted -= values_[portion.pending] * static_cast<double>(portion.count);
        return wasted;
    }

    void retype(Lot& lot) {
        budget_.spend(lot.pattern.type, -lot.count);
        std::vector<Pattern> rivals;
        for (const std::uint32_t type : order_.types()) {
            if (type == lot.pattern.type || cost(type) > cost(lot.pattern) * (1 + cost_tolerance)) continue;
            if (order_.holds(type, lot.pattern.packing) && budget_.units(type) >= lot.count) {
                rivals.push_back({type, lot.pattern.packing});
            }
        }
        order_.vet(rivals);
        rivals.insert(rivals.begin(), lot.pattern);
        const double least = cost(std::ranges::min(rivals, {}, [&](const Pattern& rival) { return cost(rival); }));
        std::erase_if(rivals, [&](const Pattern& rival) { return cost(rival) > least * (1 + cost_tolerance); });
        lot.pattern = rivals[order_.favourite(rivals)];
        budget_.spend(lot.pattern.type, lot.count);
    }

    /// Fills a host of the type from `work`, and leaves the rest there.
    Packing fill(std::uint32_t type, Packing& work) const {
        Bin bin = order_.host(type);
        Packing packing;
        for (Portion& portion : work) {
            const bool allowed = order_.may_hold(type, portion.pending);
            const std::int64_t count = allowed ? order_.room(bin, packing, portion.pending, portion.count) : 0;
            if (count == 0) continue;
            bin.take(order_.kinds()[portion.pending].needs, count);
            packing.push_back({portion.pending, count});
            portion.count -= count;
        }
        std::erase_if(work, [](const Portion& portion) { return portion.count == 0; });
        return packing;
    }

    /// One or two hosts that hold the work for less than `to_beat`.
    std::vector<Pattern> cheaper_hosts(const Packing& work, double to_beat) const {
        std::vector<Pattern> best;
        for (const std::uint32_t type : order_.types()) {
            if (cost(type) >= to_beat) continue;
            Packing rest = work;
            const Pattern first{type, fill(type, rest)};
            if (!order_.holds(type, first.packing)) continue;
            if (rest.empty()) {
                to_beat = cost(type);
                best = {first};
            }
            const double least = -waste({type, rest, 0});
            for (auto other = order_.types().begin(); !rest.empty() && other != order_.types().end(); ++other) {
                if (cost(type) + cost(*other) >= to_beat || cost(*other) < least * 0.98) continue;
                Packing unplaced = rest;
                const Pattern second{*other, fill(*other, unplaced)};
                if (!unplaced.empty() || !order_.holds(*other, second.packing)) continue;
                to_beat = cost(type) + cost(*other);
                best = {first, second};
            }
        }
        return best;
    }

    bool repack(std::size_t one, std::size_t other) {
        if (one == other && lots_[one].count < 2) return false;
        const double before = (cost(lots_[one].pattern) + cost(lots_[other].pattern)) * (1 - cost_tolerance);
        std::vector<Pattern> hosts =
            cheaper_hosts(merged(lots_[one].pattern.packing, lots_[other].pattern.packing), before);
        const std::size_t proposed = hosts.size();
        order_.vet(hosts);
        if (hosts.empty() || hosts.size() < proposed) return false;

        Budget budget = budget_;
        for (const std::size_t lot : {one, other}) budget.spend(lots_[lot].pattern.type, -1);
        double after = 0;
        for (const Pattern& host : hosts) {
            if (budget.units(host.type) == 0) return false;
            budget.spend(host.type, 1);
            after += cost(host);
        }
        if (after >= before) return false;
        budget_ = budget;
        for (const std::size_t lot : {one, other}) --lots_[lot].count;
        for (Pattern& host : hosts) retype(lots_.emplace_back(Lot{std::move(host), 1}));
        return true;
    }

    bool repack_worst_pair() {
        double total = 0;
        std::vector<std::pair<double, std::size_t>> worst;
        for (const Lot& lot : lots_) {
            total += cost(lot.pattern) * static_cast<double>(lot.count);
            worst.emplace_back(-waste(lot.pattern), worst.size());
        }
        std::ranges::sort(worst);
        worst.resize(std::min(worst.size(), hosts_tried));
        for (auto one = worst.begin(); one != worst.end() && -one->first > negligible * total; ++one) {
            for (auto other = one; other != worst.end(); ++other) {
                const auto pair = std::tuple(lots_[one->second].pattern.type, lots_[one->second].pattern.packing,
                                             lots_[other->second].pattern.type, lots_[other->second].pattern.packing);
                if (tried_.insert(pair).second && repack(one->second, other->second)) return true;
            }
        }
        return false;
    }

    const Order& order_;
    std::vector<Lot>& lots_;
    Budget& budget_;
    std::span<const double> values_;
    std::span<const double> markups_;
    std::set<std::tuple<std::uint32_t, Packing, std::uint32_t, Packing>> tried_;
};

}  // namespace

void polish(const Order& order, std::vector<Lot>& lots, Budget& budget, std::span<const double> values,
            std::span<const double> markups) {
    Polisher(order, lots, budget, values, markups).run();
}

}  // namespace trimtab::planner
