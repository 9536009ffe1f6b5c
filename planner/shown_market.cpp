#include "planner/shown_market.hpp"

#include "host/model/fleet_view.hpp"
#include "trimtab/detail/marshal_fleet.hpp"

namespace trimtab::planner {

ShownMarket::ShownMarket(const Problem& problem, std::uint64_t generation, std::span<const StatedPrice> prices)
    : problem_(problem), resources_(problem.table.resources()) {
    const std::size_t demanded = resources_.size();
    for (const Offer& offer : problem.offers) {
        for (const Resources* declared : {&offer.size, &offer.type->leader_resources}) {
            for (const auto& [name, amount] : *declared) {
                if (std::ranges::find(resources_, name) == resources_.end()) resources_.push_back(name);
            }
        }
    }

    const std::size_t width = resources_.size();
    auto* sizes = arena_.array<Amount>(problem.offers.size() * width);
    market_.sizes = sizes;
    for (const Offer& offer : problem.offers) {
        for (std::uint32_t index = 0; index < width; ++index) {
            const Resources& leader = offer.type->leader_resources;
            const std::string& name = resources_[index];
            *sizes++ = index < demanded ? offer.first_host.free(index)
                                        : amount_of(leader.contains(name) ? leader : offer.size, name);
        }
    }
    auto* needs = arena_.array<Amount>(problem.shapes.size() * width);
    auto* fits = arena_.array<std::uint8_t>(problem.shapes.size() * problem.offers.size());
    market_.needs = needs;
    market_.fits = fits;
    for (const Shape& shape : problem.shapes) {
        for (const Need& need : shape.needs) needs[need.column] = need.amount;
        needs += width;
        fits = std::ranges::copy(shape.fits, fits).out;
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
    market_.resources = detail::lend(arena_, resources_);
}

const trimtab_fleet* ShownMarket::lend_fleet(void* context) noexcept {
    ShownMarket& self = *static_cast<ShownMarket*>(context);
    if (self.lent_fleet_ != nullptr) return self.lent_fleet_;
    try {
        self.fleet_ = view_of(self.problem_.rules, self.problem_.snapshot);
        return self.lent_fleet_ = detail::lend(self.arena_, self.fleet_);
    } catch (const std::exception&) {
        return nullptr;
    }
}

}  // namespace trimtab::planner
