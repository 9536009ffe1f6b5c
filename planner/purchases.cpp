#include "planner/purchases.hpp"

namespace trimtab::planner {

const Bin& Purchases::empty_room(std::uint32_t type, bool first) const {
    return first ? problem_->offers[type].first_host : problem_->offers[type].other_host;
}

std::int64_t Purchases::buy(const Purchase& purchase, std::int64_t units, std::span<PendingItem> pending_items) {
    std::map<std::uint32_t, std::int64_t> per_unit;
    for (const auto& hosts : purchase.hosts) {
        for (const Portion& portion : hosts.packing) per_unit[portion.pending] += portion.count * hosts.count;
    }
    units = std::min(units, budget_.units(purchase.type));
    for (const auto& [pending, count] : per_unit) units = std::min(units, pending_items[pending].left / count);
    if (units == 0) return 0;

    budget_.spend(purchase.type, units);
    if (receipts_ != nullptr) receipts_->push_back({purchase, units});
    for (const auto& hosts : purchase.hosts) {
        const bool first = &hosts == purchase.hosts.data();
        Batch& batch =
            batches_.emplace_back(Batch{purchase.type, hosts.count * units, first, empty_room(purchase.type, first)});
        for (const Portion& portion : hosts.packing)
            add_to(batches_.size() - 1, batch.count, pending_items[portion.pending], portion.count);
    }
    return units;
}

/// Gives `each` requests to `hosts` of the batch's hosts. Any others become a new batch.
void Purchases::add_to(std::size_t batch, std::int64_t hosts, PendingItem& pending, std::int64_t each) {
    if (hosts < batches_[batch].count) {
        batches_.push_back(batches_[batch]);
        batches_.back().count -= hosts;
        batches_[batch].count = hosts;
    }
    batches_[batch].room.take(problem_->shapes[pending.shape].needs, each);
    batches_[batch].holds.push_back({pending.item, pending.shape, each});
    pending.left -= hosts * each;
}

void Purchases::fill_spare(PendingItem& pending, std::size_t first) {
    const auto is_sibling = [&](const Held& held) { return problem_->items[held.item].apart == pending.apart; };
    for (std::size_t index = first; index < batches_.size() && pending.left > 0; ++index) {
        const Batch& batch = batches_[index];
        if (problem_->shapes[pending.shape].fits[batch.type] == 0) continue;
        const std::int64_t each =
            batch.room.room(problem_->shapes[pending.shape].needs, pending.apart == no_index ? pending.left : 1);
        if (each == 0 || (pending.apart != no_index && std::ranges::any_of(batch.holds, is_sibling))) continue;
        add_to(index, std::min(batch.count, pending.left / each), pending, each);
    }
}

bool Purchases::exchange(std::span<const std::size_t> old, std::vector<Batch> hosts) {
    Budget after = budget_;
    for (const std::size_t batch : old) after.spend(batches_[batch].type, -batches_[batch].count);
    if (after.units(hosts.front().type) < std::ssize(hosts)) return false;
    after.spend(hosts.front().type, std::ssize(hosts));
    budget_ = std::move(after);
    for (const std::size_t batch : old) batches_[batch].count = 0;
    std::ranges::move(hosts, std::back_inserter(batches_));
    return true;
}

void Purchases::drop_empty_batches() {
    std::erase_if(batches_, [](const Batch& batch) { return batch.count == 0; });
}

void Purchases::merge_batches(std::size_t first) {
    std::map<std::tuple<std::uint32_t, bool, std::vector<Held>>, std::size_t> places;
    std::size_t end = first;
    for (std::size_t index = first; index < batches_.size(); ++index) {
        Batch& batch = batches_[index];
        const auto [place, added] = places.try_emplace({batch.type, batch.first, batch.holds}, end);
        if (added) {
            std::swap(batches_[end++], batch);
        } else {
            batches_[place->second].count += batch.count;
        }
    }
    batches_.resize(end);
}

void Purchases::begin_minimum() {
    for (Batch& batch : batches_) batch.room = empty_room(batch.type, batch.first);
}

std::vector<std::int64_t> Purchases::hosts_by_type() const {
    std::vector<std::int64_t> hosts(problem_->offers.size());
    for (const Batch& batch : batches_) hosts[batch.type] += batch.count;
    return hosts;
}

std::vector<Launch> Purchases::launches() const {
    std::vector<Launch> launches;
    for (const Batch& batch : batches_) {
        Launch launch{batch.type, batch.count, batch.first && problem_->offers[batch.type].has_leader()};
        for (const Held& held : batch.holds) problem_->append_holds(launch.holds, held.item, held.count);
        if (!launches.empty() && std::tie(launch.type, launch.leader, launch.holds) ==
                                     std::tie(launches.back().type, launches.back().leader, launches.back().holds)) {
            launches.back().count += launch.count;
        } else {
            launches.push_back(std::move(launch));
        }
    }
    std::ranges::stable_sort(launches, {}, [](const Launch& launch) { return std::pair(launch.type, !launch.leader); });
    return launches;
}

}  // namespace trimtab::planner
