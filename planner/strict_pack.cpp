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

std::vector<Selector> combine(const std::vector<Selector>& earlier, const std::vector<Selector>& later) {
    if (later.empty() || earlier == later) return earlier;
    if (earlier.empty()) return later;
    std::vector<Selector> combined;
    for (const Selector& first : earlier) {
        for (const Selector& second : later) {
            if (combined.size() == max_selectors) return combined;
            Selector& both = combined.emplace_back(first);
            std::ranges::copy_if(second, std::back_inserter(both),
                                 [&](const Term& term) { return std::ranges::find(first, term) == first.end(); });
        }
    }
    return combined;
}

/// Shares cannot span devices, so their sum is too little: they get the devices that first fit, largest first, needs.
Amount gpus_for(const std::vector<Demand>& bundles) {
    std::map<Amount, Sum, std::greater<>> shares;
    Sum whole = 0;
    for (const Demand& bundle : bundles) {
        const Amount need = amount_of(bundle.request.resources, "GPU");
        if (need >= one) whole = std::min<Sum>(whole + Sum{(need + one - 1) / one} * one * bundle.count, too_much);
        if (need > 0 && need < one) shares[need] += bundle.count;
    }
    std::vector<Amount> devices;
    for (auto [share, left] : shares) {
        for (std::size_t device = 0; left > 0; ++device) {
            if (device == max_gpus_per_node / one) return too_much;
            if (device == devices.size()) devices.push_back(one);
            const auto taken = static_cast<std::int64_t>(std::min<Sum>(left, devices[device] / share));
            devices[device] -= taken * share;
            left -= taken;
        }
    }
    if (whole == 0 && devices.size() == 1) return one - devices.front();
    return static_cast<Amount>(whole) + std::ssize(devices) * one;
}

}  // namespace

Request as_one_request(const std::vector<Demand>& bundles) {
    Request all;
    for (const Demand& bundle : bundles) {
        if (bundle.count <= 0) continue;
        for (const auto& [name, amount] : bundle.request.resources) {
            Amount& sum = all.resources[name];
            sum = static_cast<Amount>(std::min<Sum>(sum + Sum{amount} * bundle.count, too_much));
        }
        all.selectors = combine(all.selectors, bundle.request.selectors);
    }
    if (all.resources.contains("GPU")) all.resources["GPU"] = gpus_for(bundles);
    return all;
}

}  // namespace trimtab::planner
