#include "planner/problem.hpp"

#include "host/model/fleet_view.hpp"
#include "host/model/sizes.hpp"
#include "planner/strict_pack.hpp"

namespace trimtab::planner {
namespace {

LearnedSizes all_sizes(const Rules& rules, const Snapshot& snapshot) {
    LearnedSizes sizes = snapshot.sizes;
    learn_sizes(rules, snapshot.nodes, sizes);
    return sizes;
}

LearnedUndeclared all_undeclared(const Rules& rules, const Snapshot& snapshot) {
    LearnedUndeclared learned = snapshot.undeclared;
    learn_undeclared(rules, snapshot.nodes, learned);
    std::erase_if(learned, [](const auto& named) { return named.second == Undeclared{}; });
    return learned;
}

void add_undeclared(Node& node, const Undeclared& shown) {
    for (const auto& resource : shown.resources) {
        if (node.total.insert(resource).second) node.available.insert(resource);
    }
    node.labels.insert(shown.labels.begin(), shown.labels.end());
}

bool larger_than(const Resources& amounts, const Resources& size) {
    return std::ranges::any_of(size, [&](const auto& real) { return amount_of(amounts, real.first) > real.second; });
}

void shrink_to(Resources& amounts, const Resources& size) {
    for (auto& [name, amount] : amounts) {
        if (const auto real = size.find(name); real != size.end()) amount = std::min(amount, real->second);
    }
}

/// Ray's order, so that `utilization` alone is shown the candidates that Ray would rank.
auto difficulty(const Item& item, const Shape& shape) {
    Sum sum = 0;
    for (const Need& need : shape.needs) sum += need.amount;
    return std::tuple(item.apart != no_index, shape.selector.size(), shape.needs.size(), sum);
}

}  // namespace

Problem::Problem(const Rules& given_rules, const Snapshot& given_snapshot)
    : rules(given_rules),
      snapshot(given_snapshot),
      sizes_(all_sizes(rules, snapshot)),
      undeclared_(all_undeclared(rules, snapshot)),
      table(usable_nodes()) {
    for (const NodeType& type : rules.node_types) type_indices_.emplace(type.name, type_indices_.size());
    for (const Node& node : snapshot.nodes) node_types.push_back(type_index(node.type));
    add_items();
    add_offers();
}

std::vector<const Node*> Problem::usable_nodes() {
    std::vector<const Node*> nodes;
    for (std::uint32_t index = 0; index < snapshot.nodes.size(); ++index) {
        const Node& node = snapshot.nodes[index];
        if (node.state == Node::State::draining) continue;
        nodes.push_back(&node);
        const auto real = node.joined() ? sizes_.end() : sizes_.find(node.type);
        const auto shown = node.joined() ? undeclared_.end() : undeclared_.find(node.type);
        const bool shrinks = real != sizes_.end() && larger_than(node.total, real->second);
        if (!node.cordoned && !shrinks && shown == undeclared_.end()) continue;
        Node& copy = resized_.emplace_back(node);
        if (shown != undeclared_.end()) add_undeclared(copy, shown->second);
        if (node.cordoned) {
            copy.available.clear();
        } else if (shrinks) {
            shrink_to(copy.total, real->second);
            shrink_to(copy.available, real->second);
        }
        copy.gpus_free.clear();
        resized_indices_.emplace(&copy, index);
        nodes.back() = &copy;
    }
    return nodes;
}

std::uint32_t Problem::node_index(std::uint32_t row) const {
    const Node* node = &table.node(row);
    const auto resized = resized_indices_.find(node);
    return resized != resized_indices_.end() ? resized->second
                                             : static_cast<std::uint32_t>(node - snapshot.nodes.data());
}

std::uint32_t Problem::type_index(std::string_view name) const {
    const auto found = type_indices_.find(name);
    return found == type_indices_.end() ? no_index : found->second;
}

bool Problem::unused(std::uint32_t node) const {
    const NodeType* type = node_types[node] == no_index ? nullptr : &rules.node_types[node_types[node]];
    const Node& found = snapshot.nodes[node];
    return !found.holds_actor && !found.holds_bundle && declared_usage(type, found.total, found.available).empty();
}

bool Problem::about_to_go(std::uint32_t node) const {
    const Node& found = snapshot.nodes[node];
    return found.state == Node::State::draining && found.replacement != Node::Replacement::awaited && unused(node);
}

void Problem::add_items() {
    for (std::uint32_t index = 0; index < snapshot.gangs.size(); ++index) add_gang(index);
    for (std::uint32_t index = 0; index < snapshot.demand.size(); ++index) {
        const WaitingDemand& row = snapshot.demand[index];
        const bool stuck = row.stuck > 0 && row.stuck >= rules.stuck_after;
        add_item({.work = {WorkRef::Kind::demand, index}, .count = row.count, .stuck = stuck}, row.request);
    }
    for (const auto& [kind, rows] :
         {std::pair{WorkRef::Kind::headroom, &snapshot.headroom}, {WorkRef::Kind::minimum, &snapshot.minimum}}) {
        for (std::uint32_t index = 0; index < rows->size(); ++index) {
            add_item({.work = {kind, index}, .count = (*rows)[index].count}, (*rows)[index].request);
        }
    }
    std::ranges::stable_sort(items, std::greater{},
                             [&](const Item& item) { return difficulty(item, shapes[item.shapes.front()]); });
}

void Problem::add_gang(std::uint32_t index) {
    const WaitingGang& gang = snapshot.gangs[index];
    if (gang.held) return;
    Item item{.work = {WorkRef::Kind::gang, index},
              .apart = gang.strategy == Strategy::strict_spread ? index : no_index,
              .stuck = gang.stuck > 0 && gang.stuck >= rules.stuck_after};
    for (; item.work.bundle < gang.bundles.size(); ++item.work.bundle) {
        const Demand& bundle = gang.bundles[item.work.bundle];
        if (bundle.count > 0 && gang.strategy == Strategy::strict_pack) {
            item.count = 1;
            return add_item(item, as_one_request(gang.bundles));
        }
        item.count = bundle.count;
        add_item(item, bundle.request);
    }
}

void Problem::add_item(Item item, const Request& request) {
    if (item.count <= 0) return;
    static const std::vector<Selector> any_node(1);
    for (const Selector& selector : request.selectors.empty() ? any_node : request.selectors) {
        const auto [found, added] = shape_indices_.try_emplace({request.resources, selector}, shapes.size());
        if (added) shapes.push_back({table.needs(request.resources), selector});
        item.shapes.push_back(found->second);
    }
    items.push_back(std::move(item));
}

std::vector<Amount> Problem::amounts(const Resources& size, const Resources& extra) const {
    std::vector<Amount> amounts;
    for (const std::string& name : table.resources()) {
        const bool unlisted = is_implicit(name) && !size.contains(name);
        amounts.push_back(extra.contains(name) ? amount_of(extra, name) : unlisted ? one : amount_of(size, name));
    }
    return amounts;
}

void Problem::add_offers() {
    for (const NodeType& type : rules.node_types) {
        const Resources& size = real_size(type, sizes_);
        Node host{.total = size, .labels = type.labels};
        if (const auto shown = undeclared_.find(type.name); shown != undeclared_.end())
            add_undeclared(host, shown->second);
        offers.push_back({&type, size, Bin(amounts(host.total, type.leader_resources)), Bin(amounts(host.total)),
                          std::move(host.labels)});
    }
    for (Shape& shape : shapes) {
        for (const Offer& offer : offers) {
            const bool fits = offer.first_host.room(shape.needs, 1) > 0 && selects(shape.selector, offer.labels);
            shape.fits.push_back(fits ? 1 : 0);
            shape.type_count += shape.fits.back();
        }
    }
}

bool Problem::fits_as_declared(std::span<const Need> needs, const Offer& offer) const {
    return Bin(amounts(offer.type->resources, offer.type->leader_resources)).room(needs, 1) > 0;
}

void Problem::append_holds(std::vector<Hold>& holds, std::uint32_t item, std::int64_t count) const {
    const auto add = [&](WorkRef work, std::int64_t added) {
        const auto known = std::ranges::find(holds, work, &Hold::work);
        if (known != holds.end()) {
            known->count += added;
        } else if (added > 0) {
            holds.push_back({work, added});
        }
    };
    WorkRef work = items[item].work;
    if (work.kind != WorkRef::Kind::gang || snapshot.gangs[work.index].strategy != Strategy::strict_pack) {
        return add(work, count);
    }
    for (const auto& bundles = snapshot.gangs[work.index].bundles; work.bundle < bundles.size(); ++work.bundle) {
        add(work, bundles[work.bundle].count);
    }
}

}  // namespace trimtab::planner
