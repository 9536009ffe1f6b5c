#include "planner/pack_gangs.hpp"

namespace trimtab::planner {
namespace {

/// Past this many, a gang's bundles are far apart whatever is bought.
constexpr double most_gathered_hosts = 64;

/// The new hosts that hold a gang's bundles, with all that is on them.
struct GangHosts {
    std::vector<Held> work;
    std::int64_t count = 0;
    double cost = 0;
    double dearest = 0;
    std::uint32_t tier = 0;
};

/// Nothing if they cannot be exchanged.
std::optional<GangHosts> hosts_of(const PurchaseContext& context, std::span<const std::size_t> batches) {
    GangHosts hosts{.tier = context.ranking.tier(context.purchases.batches()[batches.front()].type)};
    for (const std::size_t index : batches) {
        const Purchases::Batch& batch = context.purchases.batches()[index];
        const std::optional<double> cost = context.ranking.cost(batch.type);
        if (batch.count == 0 || !cost || context.problem.offers[batch.type].has_leader() ||
            context.ranking.tier(batch.type) != hosts.tier)
            return std::nullopt;
        hosts.count += batch.count;
        hosts.cost += *cost * static_cast<double>(batch.count);
        hosts.dearest = std::max(hosts.dearest, *cost);
        for (const Held& held : batch.holds) {
            if (context.problem.items[held.item].apart != no_index) return std::nullopt;
            hosts.work.push_back({held.item, held.shape, held.count * batch.count});
        }
    }
    return hosts;
}

/// First fit. Empty if the work needs more than `most` hosts of the type.
std::vector<Purchases::Batch> refill(const Problem& problem, std::span<const Held> work, std::uint32_t type,
                                     std::size_t most) {
    std::vector<Purchases::Batch> hosts;
    std::vector<Bin> rooms;
    for (const Held& held : work) {
        const Shape& shape = problem.shapes[held.shape];
        if (shape.fits[type] == 0) return {};
        std::int64_t left = held.count;
        for (std::size_t host = 0; left > 0; ++host) {
            if (host == most) return {};
            if (host == hosts.size()) {
                hosts.push_back({type, 1, true});
                rooms.push_back(problem.offers[type].first_host);
            }
            const std::int64_t count = rooms[host].room(shape.needs, left);
            if (count == 0) continue;
            rooms[host].take(shape.needs, count);
            hosts[host].holds.push_back({held.item, held.shape, count});
            left -= count;
        }
    }
    return hosts;
}

bool scorers_accept(const PurchaseContext& context, std::span<const Purchases::Batch> hosts, double most_cost) {
    Candidates candidates;
    for (const Purchases::Batch& host : hosts) {
        candidates.add(host.type);
        for (const Held& held : host.holds) candidates.hold(held.shape, held.count);
    }
    const Verdicts verdicts = context.scorer_chain.score(candidates);
    for (std::uint32_t host = 0; host < candidates.size(); ++host) {
        if (verdicts.vetoed(host) || !context.ranking.in_tier(verdicts, host, hosts[host].type)) return false;
        most_cost -= verdicts.cost(host);
    }
    return most_cost >= 0;
}

/// `types` has the dearest first.
void gather(const PurchaseContext& context, std::span<const std::size_t> batches,
            std::span<const std::uint32_t> types) {
    const std::optional<GangHosts> old = hosts_of(context, batches);
    if (!old || old->count < 2) return;
    const double most_cost = old->cost * (1 + 1e-9);
    for (const std::uint32_t type : types) {
        const double cost = *context.ranking.cost(type);
        if (cost <= old->dearest) return;
        if (cost > most_cost || context.ranking.tier(type) != old->tier) continue;
        const auto most = static_cast<std::size_t>(std::min(most_cost / cost, most_gathered_hosts));
        std::vector<Purchases::Batch> hosts = refill(context.problem, old->work, type, most);
        if (hosts.empty() || std::ssize(hosts) >= old->count || !scorers_accept(context, hosts, most_cost)) continue;
        if (context.purchases.exchange(batches, std::move(hosts))) return;
    }
}

}  // namespace

void gather_pack_gangs(const PurchaseContext& context, std::size_t first) {
    const Problem& problem = context.problem;
    std::map<std::uint32_t, std::vector<std::size_t>> batches_by_gang;
    for (std::size_t batch = first; !problem.snapshot.gangs.empty() && batch < context.purchases.batches().size();
         ++batch) {
        for (const Held& held : context.purchases.batches()[batch].holds) {
            const WorkRef work = problem.items[held.item].work;
            if (work.kind != WorkRef::Kind::gang || problem.snapshot.gangs[work.index].strategy != Strategy::pack)
                continue;
            std::vector<std::size_t>& batches = batches_by_gang[work.index];
            if (batches.empty() || batches.back() != batch) batches.push_back(batch);
        }
    }
    if (batches_by_gang.empty()) return;
    std::vector<std::uint32_t> types;
    for (std::uint32_t type = 0; type < problem.offers.size(); ++type) {
        if (context.ranking.cost(type) && !problem.offers[type].has_leader()) types.push_back(type);
    }
    std::ranges::stable_sort(types, std::greater{}, [&](std::uint32_t type) { return *context.ranking.cost(type); });
    const std::size_t before = context.purchases.batches().size();
    for (const auto& [gang, batches] : batches_by_gang) gather(context, batches, types);
    if (context.purchases.batches().size() > before) context.purchases.compact(first);
}

}  // namespace trimtab::planner
