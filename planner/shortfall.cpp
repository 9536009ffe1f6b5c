#include "planner/shortfall.hpp"

#include <fmt/format.h>

#include "host/model/describe.hpp"
#include "planner/strict_pack.hpp"

namespace trimtab::planner {
namespace {

bool only_as_declared(const Shape& shape, const Offer& offer) {
    return offer.as_declared.covers(shape.needs) && shape.selects(offer.type->labels);
}

/// The request that stands for such a gang may ask for more than its bundles need, so it proves nothing.
bool no_host_could_hold_together(const Problem& problem, const std::vector<Demand>& bundles) {
    const StrictPackBound bound(bundles);
    const auto node_might = [&](const Node& node) {
        return node.state != Node::State::draining && bound.might_fit(node.total, node.labels);
    };
    const auto type_might = [&](const Offer& offer) {
        Resources largest;
        for (const auto& [name, amount] : bound.sum()) {
            const std::uint32_t column = problem.columns.find(name);
            if (column != no_index)
                largest[name] = std::max(offer.first_host.free(column), offer.as_declared.of(column));
        }
        return bound.might_fit(largest, offer.labels) || bound.might_fit(largest, offer.type->labels);
    };
    const auto exceeds_every_node = [&](const auto& need) {
        const std::uint32_t column = problem.columns.find(need.first);
        return column < common_columns && need.second > problem.nodes.largest(column);
    };
    return std::ranges::none_of(problem.offers, type_might) &&
           (std::ranges::any_of(bound.sum(), exceeds_every_node) ||
            std::ranges::none_of(problem.snapshot.nodes, node_might));
}

std::string too_large(const Problem& problem, const Shape& shape) {
    Resources all;
    for (const Need& need : shape.needs) {
        const std::string name(problem.columns.name(need.column));
        Amount largest = 0;
        for (const Offer& offer : problem.offers) largest = std::max(largest, offer.first_host.free(need.column));
        if (largest == 0) return fmt::format("no node type has {}", name);
        if (largest < need.amount) {
            return fmt::format("it needs {} {} on one node, and the largest type has {}", describe(name, need.amount),
                               name, describe(name, largest));
        }
        all[name] = need.amount;
    }
    return fmt::format("no node type has all of {}", describe(all));
}

std::string why_no_type_fits(const Problem& problem, const Shape& shape) {
    if (problem.offers.empty()) return "there are no node types";
    std::vector<std::string> shrunk;
    std::vector<const Offer*> large_enough;
    for (const Offer& offer : problem.offers) {
        if (only_as_declared(shape, offer)) shrunk.push_back(offer.type->name);
        if (offer.first_host.room(shape.needs, 1) > 0) large_enough.push_back(&offer);
    }
    if (!shrunk.empty()) {
        return fmt::format("it would fit {} as declared, but running nodes {}", some_of(shrunk),
                           large_enough.empty() ? "are smaller than that" : "have shown otherwise");
    }
    if (large_enough.empty()) return too_large(problem, shape);
    const auto holds_nowhere = [&](const Term& term) {
        return std::ranges::none_of(large_enough, [&](const Offer* offer) { return term.holds(offer->labels); });
    };
    const auto term = std::ranges::find_if(*shape.selector, holds_nowhere);
    return fmt::format("no node type that is large enough has the labels {}",
                       describe(term == shape.selector->end() ? *shape.selector : Selector{*term}));
}

std::string why_no_type_is_bought(const Problem& problem, ScorerChain& scorer_chain, const Budget& budget,
                                  std::uint32_t shape, std::int64_t count) {
    Candidates candidates;
    for (std::uint32_t type = 0; type < problem.offers.size(); ++type) {
        if (problem.shapes[shape].fits[type] == 0) continue;
        candidates.add(type);
        candidates.hold(shape, problem.offers[type].first_host.room(problem.shapes[shape].needs, count));
    }
    const Verdicts verdicts = scorer_chain.score(candidates, ScorerChain::Reasons::yes);

    std::vector<std::pair<std::string, std::vector<std::string>>> causes;
    for (std::uint32_t index = 0; index < candidates.size(); ++index) {
        std::string cause = veto_text(scorer_chain, verdicts, index);
        if (cause.empty()) cause = budget.obstacle(candidates.types[index]);
        if (cause.empty()) cause = "the scorers accept no host with this work on it";
        auto known = std::ranges::find(causes, cause, [](const auto& entry) { return entry.first; });
        if (known == causes.end()) known = causes.insert(known, {cause, {}});
        known->second.push_back(problem.offers[candidates.types[index]].type->name);
    }
    std::vector<std::string> parts;
    parts.reserve(causes.size());
    for (const auto& [cause, types] : causes) parts.push_back(fmt::format("{}: {}", some_of(types), cause));
    return fmt::format("{}", fmt::join(parts, "; "));
}

}  // namespace

bool infeasible(const Problem& problem, const Item& item) {
    const bool fits_nowhere = std::ranges::none_of(item.shapes, [&](std::uint32_t index) {
        const Shape& shape = problem.shapes[index];
        return shape.type_count > 0 || problem.some_node_could_hold(index) ||
               std::ranges::any_of(problem.offers, [&](const Offer& offer) { return only_as_declared(shape, offer); });
    });
    if (!fits_nowhere || item.work.kind != WorkRef::Kind::gang) return fits_nowhere;
    const Gang& gang = problem.snapshot.gangs[item.work.index];
    return gang.strategy != Strategy::strict_pack || no_host_could_hold_together(problem, gang.bundles);
}

std::string why_unmet(const Problem& problem, ScorerChain& scorer_chain, const Budget& budget, const Item& item,
                      std::int64_t count) {
    std::vector<std::string> parts;
    for (const std::uint32_t index : item.shapes) {
        const Shape& shape = problem.shapes[index];
        const std::int64_t per_host = item.apart == no_index ? std::max<std::int64_t>(count, 1) : 1;
        std::string cause = shape.type_count == 0
                                ? why_no_type_fits(problem, shape)
                                : why_no_type_is_bought(problem, scorer_chain, budget, index, per_host);
        if (item.shapes.size() > 1) cause = fmt::format("on {}: {}", describe(*shape.selector), cause);
        parts.push_back(std::move(cause));
    }
    const auto fits_a_type = [&](std::uint32_t shape) { return problem.shapes[shape].type_count > 0; };
    const auto fits_a_node = [&](std::uint32_t shape) { return problem.some_node_could_hold(shape); };
    const bool full = std::ranges::none_of(item.shapes, fits_a_type) && std::ranges::any_of(item.shapes, fits_a_node);
    return fmt::format("{}{}", full ? "the nodes that could hold it have no room, and " : "", fmt::join(parts, "; "));
}

std::string veto_text(const ScorerChain& scorer_chain, const Verdicts& verdicts, std::uint32_t candidate) {
    for (std::size_t scorer = 0; scorer < verdicts.scorer_count(); ++scorer) {
        if ((verdicts.of(scorer, candidate).flags & TRIMTAB_VERDICT_VETO) == 0) continue;
        const std::string& reason = verdicts.reason(scorer, candidate);
        return fmt::format("vetoed by {}{}", scorer_chain.name(scorer), reason.empty() ? "" : " (" + reason + ")");
    }
    return {};
}

std::string some_of(const std::vector<std::string>& names, std::size_t most) {
    if (names.size() <= most) return fmt::format("{}", fmt::join(names, ", "));
    return fmt::format("{} and {} more", fmt::join(std::span(names).first(most - 1), ", "), names.size() - most + 1);
}

}  // namespace trimtab::planner
