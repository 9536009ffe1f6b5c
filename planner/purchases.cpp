#include "planner/purchases.hpp"

namespace trimtab::planner {
namespace {

/// Past 64, types share a bit.
FirstFit::Tags tag_of(std::size_t type) {
    return FirstFit::Tags{1} << (type % 64);
}

}  // namespace

const Bin& Purchases::empty_room(std::uint32_t type, bool first) const {
    return first ? problem_.offers[type].first_host : problem_.offers[type].other_host;
}

std::uint32_t Purchases::add(Batch batch, Bin room) {
    rooms_.add(std::move(room), tag_of(batch.type));
    batches_.push_back(std::move(batch));
    return rooms_.size() - 1;
}

std::int64_t Purchases::buy(const Purchase& purchase, std::int64_t units, std::span<PendingItem> pending_items) {
    units = std::min(units, budget_.units(purchase.type));
    boost::container::small_vector<Portion, 16> per_unit;
    for (const auto& hosts : purchase.hosts) {
        for (const Portion& portion : hosts.packing) per_unit.push_back({portion.pending, portion.count * hosts.count});
    }
    std::sort(per_unit.begin(), per_unit.end());
    for (std::size_t index = 0; index < per_unit.size(); ++index) {
        Portion& portion = per_unit[index];
        if (index > 0 && per_unit[index - 1].pending == portion.pending) portion.count += per_unit[index - 1].count;
        units = std::min(units, pending_items[portion.pending].left / portion.count);
    }
    if (units == 0) return 0;

    budget_.spend(purchase.type, units);
    if (receipts_ != nullptr) receipts_->push_back({purchase, units});
    for (const auto& hosts : purchase.hosts) {
        Batch batch{purchase.type, hosts.count * units, &hosts == purchase.hosts.data()};
        Bin room = empty_room(batch.type, batch.first);
        batch.holds.reserve(hosts.packing.size());
        for (const Portion& portion : hosts.packing) {
            PendingItem& pending = pending_items[portion.pending];
            room.take(problem_.shapes[pending.shape].needs, portion.count);
            batch.holds.push_back({pending.item, pending.shape, portion.count});
            pending.left -= batch.count * portion.count;
        }
        add(std::move(batch), std::move(room));
    }
    return units;
}

bool Purchases::buy_empty(std::uint32_t type, std::int64_t hosts) {
    const std::int64_t per_unit = problem_.offers[type].type->hosts;
    Purchase unit{type, {{1}}};
    if (per_unit > 1) unit.hosts.push_back({per_unit - 1});
    const std::int64_t units = (hosts - 1) / per_unit + 1;
    return buy(unit, units, {}) == units;
}

/// Gives `each` to `hosts` of the batch's hosts. Any others become a new batch.
void Purchases::add_to(std::uint32_t batch, std::int64_t hosts, Held each) {
    if (savepoint_ && batch < savepoint_->batches)
        savepoint_->changes.push_back({batch, batches_[batch].count, rooms_[batch]});
    if (hosts < batches_[batch].count) {
        batches_[add(batches_[batch], rooms_[batch])].count -= hosts;
        batches_[batch].count = hosts;
    }
    rooms_.take(batch, problem_.shapes[each.shape].needs, each.count);
    batches_[batch].holds.push_back(each);
}

bool Purchases::fill_empty(Batch wanted) {
    for (std::uint32_t index = 0; index < batches_.size() && wanted.count > 0; ++index) {
        const Batch& batch = batches_[index];
        if (batch.type != wanted.type || batch.first != wanted.first || !batch.holds.empty()) continue;
        const std::int64_t hosts = std::min(batch.count, wanted.count);
        wanted.count -= hosts;
        for (const Held& each : wanted.holds) {
            if (rooms_[index].room(problem_.shapes[each.shape].needs, each.count) < each.count) return false;
            add_to(index, hosts, each);
        }
    }
    return wanted.count == 0;
}

bool Purchases::holds_sibling(std::uint32_t batch, const PendingItem& pending) const {
    const auto is_sibling = [&](const Held& held) { return problem_.items[held.item].apart == pending.apart; };
    return pending.apart != no_index && std::ranges::any_of(batches_[batch].holds, is_sibling);
}

/// Calls `visit(batch)` until it returns false.
template <class Visit>
void Purchases::each_with_room(const PendingItem& pending, std::size_t first, Visit visit) {
    const Shape& shape = problem_.shapes[pending.shape];
    if (pending.left == 0 || first >= batches_.size() || shape.type_count == 0) return;
    FirstFit::Tags types = 0;
    for (std::size_t type = 0; type < shape.fits.size(); ++type) types |= shape.fits[type] != 0 ? tag_of(type) : 0;
    cursors_.resize(problem_.shapes.size());
    FirstFit::Cursor& cursor = cursors_[pending.shape];
    const std::uint32_t from = std::max(rooms_.resume(cursor), static_cast<std::uint32_t>(first));
    if (cursor.position == from) cursor.position = rooms_.size();
    rooms_.search(shape.needs, types, from, [&](std::uint32_t batch) {
        if (shape.fits[batches_[batch].type] == 0 || rooms_[batch].room(shape.needs, 1) == 0) return true;
        cursor.position = std::min(cursor.position, batch);
        return visit(batch);
    });
}

void Purchases::fill_spare(PendingItem& pending, std::size_t first) {
    while (true) {
        std::uint32_t found = no_index;
        each_with_room(pending, first, [&](std::uint32_t batch) {
            if (!holds_sibling(batch, pending)) found = batch;
            return found == no_index;
        });
        if (found == no_index) return;
        const std::int64_t each =
            rooms_[found].room(problem_.shapes[pending.shape].needs, pending.apart == no_index ? pending.left : 1);
        const std::int64_t hosts = std::min(batches_[found].count, pending.left / each);
        add_to(found, hosts, {pending.item, pending.shape, each});
        pending.left -= hosts * each;
        first = found + 1;
    }
}

void Purchases::fill_emptiest(PendingItem& pending) {
    constexpr std::size_t most_compared = 32;
    boost::container::small_vector<std::pair<std::int64_t, std::uint32_t>, most_compared> by_room;
    each_with_room(pending, 0, [&](std::uint32_t batch) {
        by_room.emplace_back(-rooms_[batch].room(problem_.shapes[pending.shape].needs, max_count), batch);
        return by_room.size() < most_compared;
    });
    std::sort(by_room.begin(), by_room.end());
    for (const auto& [room, batch] : by_room) {
        if (pending.left == 0 || holds_sibling(batch, pending)) continue;
        const std::int64_t hosts = std::min(batches_[batch].count, pending.left);
        add_to(batch, hosts, {pending.item, pending.shape, 1});
        pending.left -= hosts;
    }
}

void Purchases::set_savepoint() {
    savepoint_ = {budget_, rooms_.size()};
}

void Purchases::roll_back() {
    budget_ = savepoint_->budget;
    batches_.resize(savepoint_->batches);
    rooms_.truncate(savepoint_->batches);
    for (auto& changes = savepoint_->changes; !changes.empty(); changes.pop_back()) {
        Undo& undo = changes.back();
        batches_[undo.batch].count = undo.count;
        batches_[undo.batch].holds.pop_back();
        rooms_.replace(undo.batch, std::move(undo.room), rooms_.tags(undo.batch));
    }
}

bool Purchases::exchange(std::span<const std::size_t> old, std::vector<Batch> hosts) {
    Budget after = budget_;
    for (const std::size_t batch : old) after.spend(batches_[batch].type, -batches_[batch].count);
    if (after.units(hosts.front().type) < std::ssize(hosts)) return false;
    after.spend(hosts.front().type, std::ssize(hosts));
    budget_ = std::move(after);
    for (const std::size_t batch : old) batches_[batch].count = 0;
    for (Batch& host : hosts) {
        Bin room = empty_room(host.type, true);
        for (const Held& held : host.holds) room.take(problem_.shapes[held.shape].needs, held.count);
        add(std::move(host), std::move(room));
    }
    return true;
}

void Purchases::compact(std::size_t first) {
    savepoint_.reset();
    std::vector<std::pair<Batch, Bin>> kept;
    std::map<std::tuple<std::uint32_t, bool, std::vector<Held>>, std::size_t> places;
    for (auto index = static_cast<std::uint32_t>(first); index < batches_.size(); ++index) {
        Batch& batch = batches_[index];
        if (batch.count == 0) continue;
        const auto [place, added] = places.try_emplace({batch.type, batch.first, batch.holds}, kept.size());
        if (added) {
            kept.emplace_back(std::move(batch), rooms_[index]);
        } else {
            kept[place->second].first.count += batch.count;
        }
    }
    batches_.resize(first);
    rooms_.truncate(static_cast<std::uint32_t>(first));
    for (auto& [batch, room] : kept) add(std::move(batch), std::move(room));
}

void Purchases::begin_minimum() {
    for (std::uint32_t batch = 0; batch < batches_.size(); ++batch)
        rooms_.replace(batch, empty_room(batches_[batch].type, batches_[batch].first), rooms_.tags(batch));
}

std::vector<std::int64_t> Purchases::hosts_by_type() const {
    std::vector<std::int64_t> hosts(problem_.offers.size());
    for (const Batch& batch : batches_) hosts[batch.type] += batch.count;
    return hosts;
}

std::vector<Launch> Purchases::launches() const {
    std::vector<Launch> launches;
    launches.reserve(batches_.size());
    for (const Batch& batch : batches_) {
        Launch launch{batch.type, batch.count, batch.first && problem_.offers[batch.type].has_leader(),
                      problem_.holds_of(batch.holds), problem_.offers[batch.type].type->price};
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
