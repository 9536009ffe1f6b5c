#include "planner/last_verdicts.hpp"

#include <boost/container_hash/hash.hpp>

namespace trimtab::planner {
namespace {

/// Bounds the memory. What is forgotten counts as not judged.
constexpr std::size_t most_verdicts = 100'000;

template <class... Parts>
void mix_into(std::size_t& hash, const Parts&... parts) {
    (boost::hash_combine(hash, parts), ...);
}

}  // namespace

LastVerdicts::Keys::Keys(const Problem& problem) {
    for (const NodeType& type : problem.rules.node_types) {
        mix_into(types_.emplace_back(), type.name, type.provider, type.instance_type, type.resources, type.labels,
                 type.price.value_or(-1), type.priority, type.hosts);
    }
    for (const Shape& shape : problem.shapes) {
        std::size_t& hash = shapes_.emplace_back(1);
        // Columns are numbered anew for each snapshot, so their order must not matter.
        for (const Need& need : shape.needs) {
            std::size_t part = 0;
            mix_into(part, problem.columns.name(need.column), need.amount);
            hash += part;
        }
        for (const Term& term : *shape.selector) mix_into(hash, term.key, term.values, term.negated);
    }
}

LastVerdicts::Key LastVerdicts::Keys::of(std::uint32_t type, std::uint32_t shape) const {
    Key key = types_[type];
    if (shape != no_index) mix_into(key, shapes_[shape]);
    return key;
}

void LastVerdicts::record(Key key, std::uint64_t market, const trimtab_verdict& verdict) {
    if (entries_.size() >= most_verdicts) entries_.clear();
    Entry& entry = entries_[key];
    if (entry.market != market || (entry.verdict.flags & TRIMTAB_VERDICT_VETO) == 0) entry = {market, verdict};
}

trimtab_verdict LastVerdicts::recall(Key key) const {
    const auto found = entries_.find(key);
    return found != entries_.end() ? found->second.verdict : trimtab_verdict{.flags = TRIMTAB_VERDICT_VETO};
}

void LastVerdicts::record_prices(const Rules& rules, std::span<const double> prices) {
    prices_.clear();
    for (std::size_t type = 0; type < prices.size(); ++type) prices_[rules.node_types[type].name] = prices[type];
}

std::vector<double> LastVerdicts::recall_prices(const Rules& rules) const {
    std::vector<double> prices;
    prices.reserve(rules.node_types.size());
    for (const NodeType& type : rules.node_types) {
        const auto found = prices_.find(type.name);
        prices.push_back(found != prices_.end() ? found->second : TRIMTAB_NO_PRICE);
    }
    return prices;
}

}  // namespace trimtab::planner
