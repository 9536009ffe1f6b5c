#include "planner/bin.hpp"

namespace trimtab::planner {

Amount Bin::other_free(std::uint32_t column) const {
    const auto found = std::ranges::lower_bound(changes_, column, {}, &Need::column);
    return free_.of(column) + (found != changes_.end() && found->column == column ? found->amount : 0);
}

Amount& Bin::other_change(std::uint32_t column) {
    const auto found = std::ranges::lower_bound(changes_, column, {}, &Need::column);
    return (found != changes_.end() && found->column == column ? found : changes_.insert(found, {column, 0, 0}))
        ->amount;
}

}  // namespace trimtab::planner
