#include "planner/usable_nodes.hpp"

#include <boost/container_hash/hash.hpp>

namespace trimtab::planner {
namespace {

bool larger_than(const Resources& amounts, const Resources& size) {
    return std::ranges::any_of(size, [&](const auto& real) { return amount_of(amounts, real.first) > real.second; });
}

void shrink_to(Resources& amounts, const Resources& size) {
    for (auto& [name, amount] : amounts) {
        if (const auto real = size.find(name); real != size.end()) amount = std::min(amount, real->second);
    }
}

/// The indices of the nodes that are not draining, in order of id.
std::vector<std::uint32_t> by_id(const std::vector<Node>& nodes) {
    // Most ids differ in their first bytes, which compare faster as one number.
    std::vector<std::pair<std::uint64_t, std::uint32_t>> keys;
    keys.reserve(nodes.size());
    for (std::uint32_t index = 0; index < nodes.size(); ++index) {
        if (nodes[index].state == Node::State::draining) continue;
        const std::string& id = nodes[index].id;
        std::uint64_t start = 0;
        for (std::size_t byte = 0; byte < sizeof start; ++byte)
            start = start << 8U | (byte < id.size() ? static_cast<unsigned char>(id[byte]) : 0U);
        keys.emplace_back(start, index);
    }
    std::ranges::stable_sort(keys, [&](const auto& left, const auto& right) {
        return left.first != right.first ? left.first < right.first : nodes[left.second].id < nodes[right.second].id;
    });
    std::vector<std::uint32_t> indices;
    indices.reserve(keys.size());
    for (const auto& [start, index] : keys) indices.push_back(index);
    return indices;
}

/// Finds the rows that have an uncommon resource, or a label that some shape names.
class InvertedIndex {
public:
    using Rows = UsableNodes::Rows;

    InvertedIndex(const UsableNodes& nodes, std::span<const Shape> shapes) {
        for (const Shape& shape : shapes) {
            for (const Term& term : *shape.selector) {
                if (term.negated) continue;
                for (const std::string& value : term.values) by_label_[{term.key, value}];
            }
        }
        for (std::uint32_t row = 0; row < nodes.size(); ++row) {
            for (const Need& listed : nodes.total(row).others) by_column_[listed.column].push_back(row);
        }
        for (std::uint32_t row = 0; !by_label_.empty() && row < nodes.size(); ++row) {
            for (const auto& [key, value] : nodes.node(row).labels) {
                if (const auto named = by_label_.find({key, value}); named != by_label_.end())
                    named->second.push_back(row);
            }
        }
    }

    /// Those of the shape's rarest resource or term, if they are at most `most`.
    std::optional<Rows> rows_for(const Shape& shape, std::size_t most) const {
        std::optional<Rows> fewest;
        for (const Need& need : shape.needs) {
            if (need.column < common_columns || need.column >= first_implicit_column) continue;
            const auto listed = by_column_.find(need.column);
            if (listed == by_column_.end()) return Rows{};
            if (listed->second.size() <= most) most = fewest.emplace(listed->second).size();
        }
        for (const Term& term : *shape.selector) {
            if (term.negated) continue;
            std::size_t count = 0;
            for (const std::string& value : term.values) count += by_label_.at({term.key, value}).size();
            if (count > most) continue;
            most = count;
            Rows& rows = fewest.emplace();
            for (const std::string& value : term.values)
                std::ranges::copy(by_label_.at({term.key, value}), std::back_inserter(rows));
            std::ranges::sort(rows);
            rows.erase(std::ranges::unique(rows).begin(), rows.end());
        }
        return fewest;
    }

private:
    using Label = std::pair<std::string_view, std::string_view>;

    boost::unordered_flat_map<std::uint32_t, Rows> by_column_;
    boost::unordered_flat_map<Label, Rows, boost::hash<Label>> by_label_;
};

}  // namespace

void add_undeclared(Node& node, const Undeclared& shown) {
    for (const auto& resource : shown.resources) {
        if (node.total.insert(resource).second) node.available.insert(resource);
    }
    node.labels.insert(shown.labels.begin(), shown.labels.end());
}

UsableNodes::UsableNodes(const Snapshot& snapshot, const LearnedSizes& sizes, const LearnedUndeclared& undeclared,
                         const Columns& columns, std::span<const Shape> shapes)
    : shapes_(shapes), few_rows_(shapes.size()) {
    const std::vector<std::uint32_t> indices = by_id(snapshot.nodes);
    rows_.reserve(indices.size());
    for (const std::uint32_t index : indices) {
        Row& row = rows_.emplace_back(
            Row{&as_planned(snapshot.nodes[index], sizes, undeclared), snapshot.nodes[index].id, index});
        read_amounts(row, columns);
        std::ranges::transform(largest_, row.total.common, largest_.begin(), std::ranges::max);
    }
    if (!rows_.empty()) list_few_rows();
}

const Node& UsableNodes::as_planned(const Node& node, const LearnedSizes& sizes, const LearnedUndeclared& undeclared) {
    const auto real = node.joined() ? sizes.end() : sizes.find(node.type);
    const auto shown = node.joined() ? undeclared.end() : undeclared.find(node.type);
    const bool shrinks = real != sizes.end() && larger_than(node.total, real->second);
    if (!node.cordoned && !shrinks && shown == undeclared.end()) return node;
    Node& copy = resized_.emplace_back(node);
    if (shown != undeclared.end()) add_undeclared(copy, shown->second);
    if (node.cordoned) {
        copy.available.clear();
    } else if (shrinks) {
        shrink_to(copy.total, real->second);
        shrink_to(copy.available, real->second);
    }
    copy.gpus_free.clear();
    return copy;
}

void UsableNodes::read_amounts(Row& row, const Columns& columns) {
    const Node& node = *row.node;
    std::vector<Need> total;
    std::vector<Need> available;
    for (const auto& [name, amount] : node.total) {
        const std::uint32_t column = columns.find(name);
        if (column < common_columns) {
            row.total.common[column] = amount;
        } else if (column != no_index) {
            total.push_back({column, 0, amount});
            available.push_back({column, 0, amount_of(node.available, name)});
        }
    }
    for (const auto& [name, amount] : node.available) {
        const std::uint32_t column = columns.find(name);
        if (column < common_columns) {
            row.available.common[column] = std::min(amount, row.total.common[column]);
        } else if (column != no_index && column >= first_implicit_column && !node.total.contains(name)) {
            available.push_back({column, 0, amount});
        }
    }
    row.total.others = keep(total);
    row.available.others = keep(available);
}

std::span<const Need> UsableNodes::keep(std::vector<Need>& others) {
    if (others.empty()) return {};
    std::ranges::sort(others, {}, &Need::column);
    return others_.emplace_back(std::move(others));
}

void UsableNodes::list_few_rows() {
    // A longer list would save little over the search of all rows, and all the lists together must stay small.
    const std::size_t most = std::max<std::size_t>(32, 8 * rows_.size() / std::max<std::size_t>(shapes_.size(), 32));
    const InvertedIndex index(*this, shapes_);
    for (std::uint32_t shape = 0; shape < shapes_.size(); ++shape)
        few_rows_[shape] = index.rows_for(shapes_[shape], most);
}

std::uint32_t UsableNodes::find(std::string_view id) const {
    const auto found = std::ranges::lower_bound(rows_, id, {}, &Row::id);
    return found != rows_.end() && found->id == id ? static_cast<std::uint32_t>(found - rows_.begin()) : no_index;
}

Bin UsableNodes::free(std::uint32_t row) const {
    const Amount gpus = total(row).common[column::gpu];
    return {rows_[row].available, gpus, gpus > 0 ? std::span(node(row).gpus_free) : std::span<const Amount>()};
}

}  // namespace trimtab::planner
