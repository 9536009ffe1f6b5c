#include "planner/strict_pack.hpp"

#include "host/model/snapshot.hpp"
#include "trimtab/policy.hpp"

namespace trimtab::planner {
namespace {

/// Every combination of the bundles' alternatives is an alternative of the whole; past this many, the least preferred
/// are dropped.
constexpr std::size_t max_selectors = 64;

/// More than any node has.
constexpr Amount too_much = max_amount + 1;

/// Whether the terms rule out every value that one of them allows.
bool is_contradictory(const Selector& selector) {
    return std::ranges::any_of(selector, [&](const Term& term) {
        const auto is_possible = [&](const std::string& value) {
            const Labels label{{term.key, value}};
            return std::ranges::all_of(selector,
                                       [&](const Term& other) { return other.key != term.key || other.holds(label); });
        };
        return !term.negated && std::ranges::none_of(term.values, is_possible);
    });
}

std::vector<Selector> combine(const std::vector<Selector>& earlier, const std::vector<Selector>& later) {
    if (later.empty() || earlier == later) return earlier;
    if (earlier.empty()) return later;
    std::vector<Selector> combined;
    for (const Selector& first : earlier) {
        for (const Selector& second : later) {
            if (combined.size() == max_selectors) return combined;
            Selector both = first;
            std::ranges::copy_if(second, std::back_inserter(both),
                                 [&](const Term& term) { return std::ranges::find(first, term) == first.end(); });
            std::ranges::sort(both);
            if (!is_contradictory(both) && std::ranges::find(combined, both) == combined.end())
                combined.push_back(std::move(both));
        }
    }
    if (!combined.empty()) return combined;
    // No node suits both. An empty list would say that all do.
    Selector both = earlier.front();
    both.insert(both.end(), later.front().begin(), later.front().end());
    return {both};
}

/// Packs shares of a GPU onto devices, since none may span two.
class SharePacking {
public:
    /// How many there are of each share, the largest first.
    using Shares = std::map<Amount, Sum, std::greater<>>;

    explicit SharePacking(const Shares& shares) {
        Sum sum = 0;
        Sum count = 0;
        for (const auto& [share, copies] : shares) {
            sum += share * copies;
            count += copies;
        }
        least_ = static_cast<std::int64_t>(std::min<Sum>((sum + one - 1) / one, most_devices + 1));
        enough_ = first_fit(shares);
        if (count > most_searched) return;
        for (const auto& [share, copies] : shares)
            shares_.insert(shares_.end(), static_cast<std::size_t>(copies), share);
        while (least_ < enough_ && steps_ < most_steps) {
            devices_.assign(least_, one);
            if (fits(0)) enough_ = least_;
            if (least_ < enough_ && steps_ < most_steps) ++least_;
        }
    }

    /// It is proven that fewer devices cannot hold them.
    std::int64_t least() const { return least_; }
    /// A way has been found to put them on so many.
    std::int64_t enough() const { return enough_; }

private:
    static constexpr std::int64_t most_devices = max_gpus_per_node / one;
    static constexpr int most_searched = 64;
    static constexpr int most_steps = 20'000;

    std::int64_t first_fit(const Shares& shares) {
        for (auto [share, left] : shares) {
            for (std::size_t device = 0; left > 0; ++device) {
                if (device == most_devices) return most_devices + 1;
                if (device == devices_.size()) devices_.push_back(one);
                const auto taken = static_cast<std::int64_t>(std::min<Sum>(left, devices_[device] / share));
                devices_[device] -= taken * share;
                left -= taken;
            }
        }
        return std::ssize(devices_);
    }

    // NOLINTNEXTLINE(misc-no-recursion): no deeper than most_searched
    bool fits(std::size_t next) {
        if (next == shares_.size()) return true;
        for (auto device = devices_.begin(); device != devices_.end() && steps_ < most_steps; ++device) {
            if (*device < shares_[next] || std::find(devices_.begin(), device, *device) != device) continue;
            ++steps_;
            *device -= shares_[next];
            if (fits(next + 1)) return true;
            *device += shares_[next];
        }
        return false;
    }

    std::int64_t least_ = 0;
    std::int64_t enough_ = 0;
    std::vector<Amount> shares_;
    std::vector<Amount> devices_;
    int steps_ = 0;
};

/// The amount of whole GPUs that the bundles need, and the packing of their shares.
std::pair<Amount, SharePacking> gpus_for(const std::vector<Demand>& bundles) {
    SharePacking::Shares shares;
    Sum whole = 0;
    for (const Demand& bundle : bundles) {
        const Amount need = amount_of(bundle.request.resources, "GPU");
        if (need >= one) whole = std::min<Sum>(whole + Sum{(need + one - 1) / one} * one * bundle.count, too_much);
        if (need > 0 && need < one) shares[need] += bundle.count;
    }
    return {static_cast<Amount>(whole), SharePacking(shares)};
}

Resources sum_of(const std::vector<Demand>& bundles) {
    Resources all;
    for (const Demand& bundle : bundles) {
        if (bundle.count <= 0) continue;
        for (const auto& [name, amount] : bundle.request.resources) {
            Amount& sum = all[name];
            sum = static_cast<Amount>(std::min<Sum>(sum + Sum{amount} * bundle.count, too_much));
        }
    }
    return all;
}

}  // namespace

Request as_one_request(const std::vector<Demand>& bundles) {
    Request all{sum_of(bundles)};
    for (const Demand& bundle : bundles) {
        if (bundle.count > 0) all.selectors = combine(all.selectors, bundle.request.selectors);
    }
    // Shares that add up to less than a device go on one.
    if (const auto gpus = all.resources.find("GPU"); gpus != all.resources.end() && gpus->second >= one) {
        const auto [whole, shares] = gpus_for(bundles);
        gpus->second = whole + shares.enough() * one;
    }
    return all;
}

StrictPackBound::StrictPackBound(const std::vector<Demand>& bundles) : bundles_(bundles), sum_(sum_of(bundles)) {
    const auto [whole, shares] = gpus_for(bundles);
    devices_ = whole + shares.least() * one;
}

bool StrictPackBound::might_fit(const Resources& total, const Labels& labels) const {
    const auto has_enough = [&](const auto& need) {
        return need.second <=
               (is_implicit(need.first) && !total.contains(need.first) ? one : amount_of(total, need.first));
    };
    const auto is_selected = [&](const Demand& bundle) {
        const auto holds = [&](const Selector& selector) { return selects(selector, labels); };
        return bundle.count <= 0 || bundle.request.selectors.empty() ||
               std::ranges::any_of(bundle.request.selectors, holds);
    };
    return std::ranges::all_of(sum_, has_enough) && devices_ < amount_of(total, "GPU") + one &&
           std::ranges::all_of(bundles_, is_selected);
}

}  // namespace trimtab::planner
