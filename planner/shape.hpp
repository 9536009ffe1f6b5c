#pragma once

#include "planner/columns.hpp"

namespace trimtab::planner {

/// One kind of request under one selector.
struct Shape {
    /// A term with more values than this has them sorted.
    static constexpr std::size_t few_values = 16;

    std::span<const Need> needs;  ///< in order of column, with a GPU amount above one rounded up to whole devices
    const Selector* selector = nullptr;
    std::span<const std::uint8_t>
        fits;                    ///< by type: whether its empty first host could hold one. The next shape's follow
    std::size_t type_count = 0;  ///< how many types it fits

    bool selects(const Labels& labels) const {
        return std::ranges::all_of(*selector, [&](const Term& term) {
            if (term.values.size() <= few_values) return term.holds(labels);
            const auto label = labels.find(term.key);
            return (label != labels.end() && std::ranges::binary_search(term.values, label->second)) != term.negated;
        });
    }
};

}  // namespace trimtab::planner
