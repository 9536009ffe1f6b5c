#include "planner/placement/placer.hpp"

#include <boost/container_hash/hash.hpp>

#include "planner/placement/gang.hpp"

namespace trimtab::planner {
namespace {

/// What a shape costs besides its byte for each node.
constexpr std::size_t bytes_per_shape = 1024;

/// A table that continues another inherits its columns and shape numbers, used or not. Past these it starts afresh.
constexpr std::size_t most_inherited_columns = 64;
constexpr std::uint32_t most_inherited_shapes = 1 << 16;

}  // namespace

class Placer::Shape {
public:
    Request request;
    std::uint64_t fresh_epoch = 0;  ///< that `needs` and `first_number` refer to
    std::vector<Need> needs;
    std::uint32_t first_number = 0;  ///< what the policy knows its first selector by
    std::uint64_t epoch = 0;         ///< of the table that its alternatives refer to
    std::uint32_t first_alternative = 0;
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

Placer::Placer(const PluginSpec& policy, Services services, std::size_t cache_bytes)
    : policy_(policy, std::move(services)), cache_bytes_(cache_bytes) {}

NodeNumber Placer::add(Node node) {
    const auto number = static_cast<NodeNumber>(entries_.size());
    if (!numbers_.emplace(node.id, number).second) throw InputError("two nodes have the id " + node.id);
    entries_.push_back({std::make_unique<Node>(std::move(node))});
    outdated_ = true;
    return number;
}

void Placer::update(Node node) {
    Entry& entry = entries_[numbers_.at(node.id)];
    Entry old = std::exchange(entry, {std::make_unique<Node>(std::move(node))});
    if (old.row != no_index) removed_.push_back(std::move(old.node));
    outdated_ = true;
}

void Placer::drain(NodeNumber number) {
    Node& node = *entries_[number].node;
    if (node.state != Node::State::running) return;
    node.state = Node::State::draining;
    entries_[number].altered = true;
    outdated_ = true;
}

void Placer::resume(NodeNumber number) {
    entries_[number].node->state = Node::State::running;
    entries_[number].altered = true;
    outdated_ = true;
}

void Placer::swap_policy(PolicyCaller& other) {
    std::swap(policy_, other);
    // A policy follows the table's changes, and this one has missed some.
    outdated_ = true;
}

void Placer::remove(NodeNumber number) {
    numbers_.erase(id(number));
    Entry entry = std::exchange(entries_[number], {});
    if (entry.row != no_index) removed_.push_back(std::move(entry.node));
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
    catch_up(entries_[number]);
    return *entries_[number].node;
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
    return row != no_index && table_->columns().has_room(row, needs_of(shape)) && is_eligible(shape, row);
}

Decision Placer::place(Shape& shape, PlaceOptions options) {
    refresh_for(shape);
    if (options.affinity != Affinity::none) {
        if (std::optional<Decision> decision = place_on_target(shape, options)) return *std::move(decision);
    }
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
            entries_[decision.node].behind = true;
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
    if (!decision.placed() || entries_[decision.node].node == nullptr) return;
    Entry& entry = entries_[decision.node];
    table_->give_back(entry.row, needs_of(shape), 1, decision.gpus);
    entry.behind = true;
}

GangDecision Placer::place(const GangShape& gang, bool repeat) {
    // Nothing may rebuild the table once the parts point into it.
    if (outdated_) rebuild();
    for (const Bundles& bundles : gang.bundles) refresh_for(*bundles.shape);
    std::vector<GangPart> parts;
    for (const auto& [shape, count] : gang.bundles) {
        GangPart& part = parts.emplace_back(GangPart{.needs = needs_of(*shape), .count = count});
        for (const Alternative& alternative : alternatives_of(*shape))
            part.alternatives.emplace_back(alternative.eligible);
    }

    using enum Decision::Outcome;
    auto placements = place_gang(*table_, gang.strategy, parts, policy_, detail::flag_if(repeat, TRIMTAB_PLACE_REPEAT));
    if (!placements) return {gang_may_fit(emptied_table(), gang.strategy, parts) ? full : infeasible};

    GangDecision decision{placed};
    std::ranges::stable_sort(*placements, {}, &GangPlacement::part);
    for (const GangPlacement& placement : *placements) {
        const NodeNumber number = number_of_row_[placement.row];
        entries_[number].behind = true;
        const std::int64_t gpus_each = std::ssize(placement.gpus) / placement.count;
        for (std::int64_t bundle = 0; bundle < placement.count; ++bundle) {
            const auto first = placement.gpus.begin() + bundle * gpus_each;
            decision.bundles.push_back({placed, number, {first, first + gpus_each}});
        }
    }
    return decision;
}

void Placer::release(const GangShape& gang, const GangDecision& decision) {
    if (!decision.placed()) return;
    auto next = decision.bundles.begin();
    for (const auto& [shape, count] : gang.bundles) {
        for (std::int64_t bundle = 0; bundle < count; ++bundle) release(*shape, *next++);
    }
}

bool Placer::is_eligible(Shape& shape, std::uint32_t row) {
    return std::ranges::any_of(alternatives_of(shape),
                               [&](const Alternative& each) { return each.eligible[row] != 0; });
}

/// Gives nothing if the affinity leaves the choice to the policy.
std::optional<Decision> Placer::place_on_target(Shape& shape, const PlaceOptions& options) {
    const std::span<const Need> needs = needs_of(shape);
    const std::uint32_t row = row_of(options.target);
    if (row == no_index || !is_eligible(shape, row)) {
        if (options.affinity == Affinity::hard) return Decision{Decision::Outcome::infeasible};
        return std::nullopt;
    }
    if (!table_->columns().has_room(row, needs)) {
        if (options.affinity == Affinity::spill) return std::nullopt;
        return Decision{Decision::Outcome::full, options.target};
    }
    Decision decision{Decision::Outcome::placed, options.target};
    table_->take(row, needs, 1, no_index, &decision.gpus);
    entries_[options.target].behind = true;
    return decision;
}

NodeTable& Placer::emptied_table() {
    if (emptied_ == nullptr) {
        std::vector<const Node*> nodes(table_->size());
        for (std::uint32_t row = 0; row < table_->size(); ++row) nodes[row] = &table_->node(row);
        emptied_ = std::make_unique<NodeTable>(std::move(nodes));
    }
    for (const std::string& resource : table_->resources()) emptied_->column(resource);
    emptied_->free_everything();
    return *emptied_;
}

std::uint32_t Placer::row_of(NodeNumber number) const {
    return number < entries_.size() ? entries_[number].row : no_index;
}

void Placer::refresh_for(const Shape& shape) {
    if (outdated_ || (shape.epoch != epoch_ && cache_is_full())) rebuild();
}

void Placer::rebuild() {
    const bool continues = table_ != nullptr && !cache_is_full() && numbered_shapes_ < most_inherited_shapes &&
                           table_->resources().size() <= most_inherited_columns;
    std::vector<const Node*> nodes;
    std::vector<std::uint32_t> previous_rows;
    number_of_row_.clear();
    for (const auto& [id, number] : numbers_) {
        Entry& entry = entries_[number];
        if (!entry.node->joined()) continue;
        const bool kept = !std::exchange(entry.altered, false) && continues;
        if (!kept) catch_up(entry);
        previous_rows.push_back(kept ? entry.row : no_index);
        entry.row = static_cast<std::uint32_t>(nodes.size());
        nodes.push_back(entry.node.get());
        number_of_row_.push_back(number);
    }
    ++epoch_;
    if (continues) {
        table_ = std::make_unique<NodeTable>(std::move(nodes), *table_, std::move(previous_rows));
    } else {
        table_ = std::make_unique<NodeTable>(std::move(nodes));
        alternatives_.clear();
        fresh_epoch_ = epoch_;
        numbered_shapes_ = 0;
    }
    emptied_.reset();
    removed_.clear();
    previous_alternatives_ = std::exchange(alternatives_, {});
    outdated_ = false;
}

void Placer::catch_up(Entry& entry) {
    if (!std::exchange(entry.behind, false)) return;
    const Nodes columns = table_->columns();
    for (std::uint32_t column = 0; column < columns.column_count(); ++column) {
        const std::string& resource = table_->resources()[column];
        const Amount total = columns.total(column)[entry.row];
        const Amount available = columns.available(column)[entry.row];
        if (total == 0) continue;
        if (available == total && !entry.node->total.contains(resource)) {
            entry.node->available.erase(resource);  // an implicit resource is listed only while in use
        } else {
            entry.node->available[resource] = available;
        }
    }
    const auto gpus = columns.gpus(entry.row);
    entry.node->gpus_free.assign(gpus.begin(), gpus.end());
}

std::span<const Need> Placer::needs_of(Shape& shape) {
    if (std::exchange(shape.fresh_epoch, fresh_epoch_) != fresh_epoch_) {
        shape.needs = table_->needs(shape.request.resources);
        shape.first_number = numbered_shapes_;
        numbered_shapes_ += std::max(static_cast<std::uint32_t>(shape.request.selectors.size()), 1U);
    }
    return shape.needs;
}

/// In order of preference, without those that no node satisfies.
std::span<const Placer::Alternative> Placer::alternatives_of(Shape& shape) {
    if (shape.epoch != epoch_) {
        static const std::vector<Selector> any_node(1);
        std::span<const Alternative> previous;
        if (std::exchange(shape.epoch, epoch_) + 1 == epoch_ && epoch_ != fresh_epoch_) {
            previous = std::span(previous_alternatives_).subspan(shape.first_alternative, shape.alternative_count);
        }
        shape.first_alternative = static_cast<std::uint32_t>(alternatives_.size());
        std::uint32_t number = shape.first_number;
        for (const Selector& selector : shape.request.selectors.empty() ? any_node : shape.request.selectors) {
            std::span<const std::uint8_t> known;
            if (!previous.empty() && previous.front().shape == number) {
                known = previous.front().eligible;
                previous = previous.subspan(1);
            }
            Alternative alternative{number++, eligible_for(shape, selector, known)};
            if (std::ranges::find(alternative.eligible, 1) == alternative.eligible.end()) continue;
            alternatives_.push_back(std::move(alternative));
        }
        shape.alternative_count = static_cast<std::uint32_t>(alternatives_.size()) - shape.first_alternative;
    }
    return std::span(alternatives_).subspan(shape.first_alternative, shape.alternative_count);
}

/// `previous` is empty, or the answer for the table that this one continues.
std::vector<std::uint8_t> Placer::eligible_for(const Shape& shape, const Selector& selector,
                                               std::span<const std::uint8_t> previous) const {
    const std::span<const std::uint32_t> previous_rows = table_->previous_rows();
    std::vector<std::uint8_t> eligible(table_->size());
    std::uint32_t row = 0;
    for (std::uint8_t& each : eligible) {
        if (!previous.empty() && previous_rows[row] != no_index) {
            each = previous[previous_rows[row]];
        } else {
            const Node& node = table_->node(row);
            each = node.state == Node::State::running && table_->could_hold(row, shape.needs) &&
                   selects(selector, node.labels);
        }
        ++row;
    }
    return eligible;
}

bool Placer::cache_is_full() const {
    const auto bytes_for = [&](std::size_t per_node) { return table_->size() * per_node + bytes_per_shape; };
    const std::size_t added_columns = table_->resources().size() - (column::gpu + 1);
    return alternatives_.size() * bytes_for(1) + added_columns * bytes_for(2 * sizeof(Amount)) > cache_bytes_;
}

}  // namespace trimtab::planner
