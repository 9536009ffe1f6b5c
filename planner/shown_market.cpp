#include "planner/shown_market.hpp"

#include "host/model/fleet_view.hpp"

namespace trimtab::planner {

namespace {

/// The tables have a place for every shape and resource, so those that no type lists are shown only while they are few.
constexpr std::size_t most_unlisted = 32;

}  // namespace

ShownMarket::ShownMarket(const Problem& problem, std::uint64_t generation, std::span<const StatedPrice> prices)
    : problem_(problem),
      listed_(std::min(problem.columns.listed().size(), problem.declared_columns + most_unlisted)),
      implicit_(std::min(problem.columns.implicit().size(), most_unlisted)) {
    const std::size_t width = listed_ + implicit_;
    auto* names = arena_.array<trimtab_str>(width);
    auto* sizes = arena_.array<Amount>(problem.offers.size() * width);
    for (std::size_t index = 0; index < width; ++index) {
        const auto column =
            static_cast<std::uint32_t>(index < listed_ ? index : first_implicit_column + index - listed_);
        names[index] = detail::lend(problem.columns.name(column));
        for (std::size_t type = 0; type < problem.offers.size(); ++type)
            sizes[type * width + index] = problem.offers[type].first_host.free(column);
    }
    auto* needs = arena_.array<Amount>(problem.shapes.size() * width);
    market_.sizes = sizes;
    market_.needs = needs;
    market_.fits = problem.shapes.empty() ? nullptr : problem.shapes.front().fits.data();
    for (const Shape& shape : problem.shapes) {
        for (const Need& need : shape.needs) {
            if (const std::size_t index = resource_of(need.column); index != no_index) needs[index] = need.amount;
        }
        needs += width;
    }

    for (std::size_t type = 0; type < prices.size(); ++type) {
        repriced_.push_back(problem.rules.node_types[type]);
        if (prices[type]) repriced_.back().price = prices[type];
    }

    market_.generation = generation;
    market_.now = problem.snapshot.now;
    market_.context = this;
    market_.fleet = lend_fleet;
    market_.struct_size = TRIMTAB_MARKET_SIZE;
    market_.type_count = static_cast<std::uint32_t>(problem.offers.size());
    market_.shape_count = static_cast<std::uint32_t>(problem.shapes.size());
    market_.failure_count = static_cast<std::uint32_t>(problem.snapshot.failures.size());
    market_.types = detail::lend_all(arena_, prices.empty() ? problem.rules.node_types : repriced_);
    market_.failures = detail::lend_all(arena_, problem.snapshot.failures);
    market_.resources = {names, width};
}

const trimtab_fleet* ShownMarket::lend_fleet(void* context) noexcept {
    ShownMarket& self = *static_cast<ShownMarket*>(context);
    if (self.lent_fleet_ != nullptr) return self.lent_fleet_;
    try {
        return self.lent_fleet_ = host::lend_fleet(self.arena_, self.problem_.rules, self.problem_.snapshot);
    } catch (const std::exception&) {
        return nullptr;
    }
}

}  // namespace trimtab::planner
