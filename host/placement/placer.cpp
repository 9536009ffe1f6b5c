#include "host/placement/placer.hpp"

#include <boost/container_hash/hash.hpp>

namespace trimtab::host {
namespace {

/// What a shape costs besides its byte for each node.
constexpr std::size_t bytes_per_shape = 1024;

}  // namespace

class Placer::Shape {
public:
    Request request;
    std::uint64_t epoch = 0;  ///< of the table that the rest refers to
    std::vector<Need> needs;
    std::uint32_t first_alternative = no_index;  ///< `no_index` until they are worked out
    std::uint32_t alternative_count = 0;
};

std::string_view name_of(Decision::Outcome outcome) {
    switch (outcome) {
        case Decision::Outcome::placed: return "placed";
        case Decision::Outcome::full: return "full";
        case Decision::Outcome::infeasible: break;
    }
    return "infeasible";
}

std::size_t Placer::RequestHash::operator()(const Request& request) const {
    std::size_t hash = boost::hash_range(request.resources.begin(), request.resources.end());
    for (const Selector& selector : request.selectors) {
        for (const Term& term : selector) boost::hash_combine(hash, std::tie(term.key, term.values));
    }
    return hash;
}

Placer::Placer(const Blueprint& policy, Services services, std::size_t cache_bytes)
    : policy_(policy, std::move(services)), cache_bytes_(cache_bytes) {}

NodeNumber Placer::add(Node node) {
    const auto number = static_cast<NodeNumber>(entries_.size());
    if (!numbers_.emplace(node.id, number).second) throw InputError("two nodes have the id " + node.id);
    entries_.push_back(std::make_unique<Entry>(Entry{std::move(node)}));
    outdated_ = true;
    return number;
}

void Placer::drain(NodeNumber number) {
    Node& node = entries_[number]->node;
    if (node.state != Node::State::running) return;
    node.state = Node::State::draining;
    outdated_ = true;
}

void Placer::remove(NodeNumber number) {
    numbers_.erase(id(number));
    std::unique_ptr<Entry> entry = std::move(entries_[number]);
    if (entry->row != no_index) removed_.push_back(std::move(entry));
    outdated_ = true;
}

NodeNumber Placer::find(std::string_view id) const {
    const auto found = numbers_.find(id);
    return found == numbers_.end() ? no_index : found->second;
}

std::vector<NodeNumber> Placer::numbers() const {
    std::vector<NodeNumber> numbers;
    numbers.reserve(numbers_.size());
    for (const auto& [id, number] : numbers_) numbers.push_back(number);
    return numbers;
}

const Node& Placer::node(NodeNumber number) {
    catch_up(*entries_[number]);
    return entries_[number]->node;
}

Placer::ShapeRef Placer::intern(const Request& request) {
    if (const auto found = shapes_.find(request); found != shapes_.end()) return found->second;
    if (shapes_.size() * bytes_per_shape > cache_bytes_) shapes_.clear();
    return shapes_[request] = std::make_shared<Shape>(Shape{request});
}

const Request& Placer::request_of(const Shape& shape) {
    return shape.request;
}

bool Placer::fits(Shape& shape, NodeNumber number) {
    refresh_for(shape);
    const std::uint32_t row = row_of(number);
    if (row == no_index || !table_->columns().has_room(row, needs_of(shape))) return false;
    return std::ranges::any_of(alternatives_of(shape),
                               [&](const Alternative& each) { return each.eligible[row] != 0; });
}

Decision Placer::place(Shape& shape, PlaceOptions options) {
    refresh_for(shape);
    PolicyQuestion question{.needs = needs_of(shape),
                            .preferred = row_of(options.preferred),
                            .flags = detail::flag_if(options.repeat, TRIMTAB_PLACE_REPEAT)};
    Decision decision;
    for (const Alternative& alternative : alternatives_of(shape)) {
        question.eligible = alternative.eligible;
        question.shape = alternative.shape;
        if (const auto picks = policy_.ask(*table_, question); !picks.empty()) {
            table_->take(picks.front().node, question.needs, 1, picks.front().gpu, &decision.gpus);
            decision.outcome = Decision::Outcome::placed;
            decision.node = number_of_row_[picks.front().node];
            entries_[decision.node]->behind = true;
            break;
        }
        if (decision.outcome == Decision::Outcome::infeasible) {
            const std::size_t row = policy_.queue_on() != no_index
                                        ? policy_.queue_on()
                                        : std::ranges::find(question.eligible, 1) - question.eligible.begin();
            decision.outcome = Decision::Outcome::full;
            decision.node = number_of_row_[row];
        }
        question.flags |= TRIMTAB_PLACE_REPEAT;
    }
    return decision;
}

void Placer::release(Shape& shape, const Decision& decision) {
    if (!decision.placed() || entries_[decision.node] == nullptr) return;
    Entry& entry = *entries_[decision.node];
    table_->give_back(entry.row, needs_of(shape), 1, decision.gpus);
    entry.behind = true;
}

std::uint32_t Placer::row_of(NodeNumber number) const {
    return number < entries_.size() && entries_[number] != nullptr ? entries_[number]->row : no_index;
}

void Placer::refresh_for(const Shape& shape) {
    const bool known = shape.epoch == epoch_ && shape.first_alternative != no_index;
    if (outdated_ || (!known && cache_is_full())) rebuild();
}

void Placer::rebuild() {
    std::vector<const Node*> nodes;
    number_of_row_.clear();
    for (const auto& [id, number] : numbers_) {
        Entry& entry = *entries_[number];
        if (!entry.node.joined()) continue;
        catch_up(entry);
        entry.row = static_cast<std::uint32_t>(nodes.size());
        nodes.push_back(&entry.node);
        number_of_row_.push_back(number);
    }
    table_ = std::make_unique<NodeTable>(std::move(nodes));
    removed_.clear();
    alternatives_.clear();
    outdated_ = false;
    ++epoch_;
}

void Placer::catch_up(Entry& entry) {
    if (!std::exchange(entry.behind, false)) return;
    const Nodes columns = table_->columns();
    for (std::uint32_t column = 0; column < columns.column_count(); ++column) {
        const std::string& resource = table_->resources()[column];
        const Amount total = columns.total(column)[entry.row];
        const Amount available = columns.available(column)[entry.row];
        if (total == 0) continue;
        if (available == total && !entry.node.total.contains(resource)) {
            entry.node.available.erase(resource);  // an implicit resource is listed only while in use
        } else {
            entry.node.available[resource] = available;
        }
    }
    const auto gpus = columns.gpus(entry.row);
    entry.node.gpus_free.assign(gpus.begin(), gpus.end());
}

std::span<const Need> Placer::needs_of(Shape& shape) {
    if (std::exchange(shape.epoch, epoch_) != epoch_) {
        shape.needs = table_->needs(shape.request.resources);
        shape.first_alternative = no_index;
    }
    return shape.needs;
}

/// In order of preference, without those that no node satisfies.
std::span<const Placer::Alternative> Placer::alternatives_of(Shape& shape) {
    if (shape.first_alternative == no_index) {
        static const std::vector<Selector> any_node(1);
        shape.first_alternative = static_cast<std::uint32_t>(alternatives_.size());
        for (const Selector& selector : shape.request.selectors.empty() ? any_node : shape.request.selectors) {
            std::vector<std::uint8_t> eligible(table_->size());
            for (std::uint32_t row = 0; row < table_->size(); ++row) {
                const Node& node = table_->node(row);
                eligible[row] = node.state == Node::State::running && table_->could_hold(row, shape.needs) &&
                                selects(selector, node.labels);
            }
            if (std::ranges::find(eligible, 1) == eligible.end()) continue;
            alternatives_.push_back({static_cast<std::uint32_t>(alternatives_.size()), std::move(eligible)});
        }
        shape.alternative_count = static_cast<std::uint32_t>(alternatives_.size()) - shape.first_alternative;
    }
    return std::span(alternatives_).subspan(shape.first_alternative, shape.alternative_count);
}

bool Placer::cache_is_full() const {
    const auto bytes_for = [&](std::size_t per_node) { return table_->size() * per_node + bytes_per_shape; };
    const std::size_t added_columns = table_->resources().size() - (column::gpu + 1);
    return alternatives_.size() * bytes_for(1) + added_columns * bytes_for(2 * sizeof(Amount)) > cache_bytes_;
}

}  // namespace trimtab::host
