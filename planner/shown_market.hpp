#pragma once

#include "planner/problem.hpp"
#include "trimtab/abi/scorer.h"
#include "trimtab/detail/marshal.hpp"

namespace trimtab::planner {

/// The highest price that a scorer states for a type.
using StatedPrice = std::optional<double>;

/// A problem in the form in which scorers see it.
class ShownMarket {
public:
    /// `prices` is by type, or empty. They replace the configured ones.
    ShownMarket(const Problem& problem, std::uint64_t generation, std::span<const StatedPrice> prices);
    ShownMarket(const ShownMarket&) = delete;
    ShownMarket& operator=(const ShownMarket&) = delete;

    const trimtab_market* view() const { return &market_; }
    /// The column's place among the market's resources, or `no_index` if it is not shown.
    std::size_t resource_of(std::uint32_t column) const {
        if (column < first_implicit_column) return column < listed_ ? column : no_index;
        return column - first_implicit_column < implicit_ ? listed_ + (column - first_implicit_column) : no_index;
    }

private:
    static const trimtab_fleet* lend_fleet(void* context) noexcept;

    const Problem& problem_;
    detail::Arena arena_;
    std::size_t listed_;
    std::size_t implicit_;
    std::vector<NodeType> repriced_;
    const trimtab_fleet* lent_fleet_ = nullptr;
    trimtab_market market_{};
};

}  // namespace trimtab::planner
