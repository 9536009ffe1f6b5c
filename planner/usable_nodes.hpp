#pragma once

#include <deque>

#include "host/model/snapshot.hpp"
#include "planner/bin.hpp"
#include "planner/shape.hpp"

namespace trimtab::planner {

/// The nodes that may take work, which are all but the draining ones, as rows in order of id.
class UsableNodes {
public:
    using Rows = std::vector<std::uint32_t>;

    UsableNodes() = default;
    /// A host that has not joined is taken to be as its type has shown itself.
    UsableNodes(const Snapshot& snapshot, const LearnedSizes& sizes, const LearnedUndeclared& undeclared,
                const Columns& columns, std::span<const Shape> shapes);

    std::uint32_t size() const { return static_cast<std::uint32_t>(rows_.size()); }
    const Node& node(std::uint32_t row) const { return *rows_[row].node; }
    std::string_view id(std::uint32_t row) const { return rows_[row].id; }
    /// In the snapshot.
    std::uint32_t index(std::uint32_t row) const { return rows_[row].index; }
    /// `no_index` if there is no such node.
    std::uint32_t find(std::string_view id) const;

    const Amounts& total(std::uint32_t row) const { return rows_[row].total; }
    Bin free(std::uint32_t row) const;
    /// The most that any has in total, of a common resource.
    Amount largest(std::uint32_t column) const { return largest_[column]; }

    /// If the shape names a label or a resource that few nodes have: the only rows that may suit it, in order.
    const Rows* few_rows(std::uint32_t shape) const { return few_rows_[shape] ? &*few_rows_[shape] : nullptr; }
    /// Whether the node, were it empty, could hold a request of the shape.
    bool could_hold(std::uint32_t row, std::uint32_t shape) const {
        return total(row).covers(shapes_[shape].needs) && shapes_[shape].selects(node(row).labels);
    }
    /// Whether that goes for some row that passes the test.
    template <class Test>
    bool any_could_hold(std::uint32_t shape, Test test) const {
        const auto suits = [&](std::uint32_t row) { return could_hold(row, shape) && test(row); };
        if (const Rows* rows = few_rows(shape)) return std::ranges::any_of(*rows, suits);
        const auto too_much = [&](const Need& need) {
            return need.column < common_columns && need.amount > largest_[need.column];
        };
        if (std::ranges::any_of(shapes_[shape].needs, too_much)) return false;
        for (std::uint32_t row = 0; row < size(); ++row) {
            if (suits(row)) return true;
        }
        return false;
    }

private:
    struct Row {
        const Node* node = nullptr;
        std::string_view id;  ///< the node's, which is slower to reach
        std::uint32_t index = 0;
        Amounts total;
        Amounts available;
    };

    const Node& as_planned(const Node& node, const LearnedSizes& sizes, const LearnedUndeclared& undeclared);
    void read_amounts(Row& row, const Columns& columns);
    std::span<const Need> keep(std::vector<Need>& others);
    void list_few_rows();

    std::span<const Shape> shapes_;
    std::vector<Row> rows_;
    std::array<Amount, common_columns> largest_{};
    /// Copies of the hosts that are not as the snapshot says: they are cordoned, or will join as their type has shown.
    std::deque<Node> resized_;
    std::vector<std::vector<Need>> others_;
    std::vector<std::optional<Rows>> few_rows_;  ///< by shape
};

/// Adds what a type has shown, and does not declare, to one of its hosts that has not joined.
void add_undeclared(Node& node, const Undeclared& shown);

}  // namespace trimtab::planner
