#pragma once

#include "trimtab/scorer.hpp"
#include "trimtab/testing/bench.hpp"

namespace trimtab::testing {

class ScorerBench : public Bench {
public:
    explicit ScorerBench(const std::filesystem::path& file, const Options& options = {})
        : Bench(file, "scorer", options) {}

    /// The nodes that later markets show. Their `type` is an index into the types on sale.
    void set_nodes(std::vector<FleetNode> nodes) { nodes_ = std::move(nodes); }

    /// A verdict on a new host of each type, which holds as many of `count` equal requests as fit.
    std::vector<Verdict> score(const std::vector<NodeType>& types, const Resources& request = {},
                               std::int64_t count = 1, const std::vector<Failure>& failures = {}) {
        detail::Arena arena;
        const std::vector<std::string> resources = resources_of(types, request);
        const trimtab_market market = market_of(arena, types, resources, request, failures);
        std::vector<std::uint32_t> indices;
        std::vector<std::uint32_t> offsets{0};
        std::vector<trimtab_hold> holds;
        std::vector<std::int64_t> held;
        for (const NodeType& type : types) {
            indices.push_back(static_cast<std::uint32_t>(indices.size()));
            held.push_back(copies_on(type, request, count));
            if (held.back() > 0) holds.push_back({0, 0, held.back()});
            offsets.push_back(static_cast<std::uint32_t>(holds.size()));
        }

        const auto used = [&](const std::string& name) -> const Amount* {
            return arena.map(held, [&](std::int64_t copies) { return copies * amount_of(request, name); });
        };
        std::vector<Verdict> verdicts(types.size());
        const trimtab_score_call question{.struct_size = TRIMTAB_SCORE_CALL_SIZE,
                                          .count = market.type_count,
                                          .market = &market,
                                          .types = indices.data(),
                                          .used = arena.map(resources, used),
                                          .hold_offsets = offsets.data(),
                                          .holds = holds.data(),
                                          .verdicts = arena.array<trimtab_verdict>(types.size()),
                                          .context = &verdicts,
                                          .explain = keep_reason,
                                          .at_most = arena.array<std::int64_t>(types.size()),
                                          .until = arena.array<Seconds>(types.size()),
                                          .doubt_until = arena.array<Seconds>(types.size())};
        call(functions().score, &question);
        for (const std::uint32_t index : indices) read(question, index, verdicts[index]);
        return verdicts;
    }

    /// The price that it states for each type.
    std::vector<std::optional<double>> prices(const std::vector<NodeType>& types) {
        detail::Arena arena;
        const std::vector<std::string> resources = resources_of(types, {});
        const trimtab_market market = market_of(arena, types, resources, {}, {});
        std::vector<double> given(types.size(), TRIMTAB_NO_PRICE);
        const trimtab_price_call question{TRIMTAB_PRICE_CALL_SIZE, 0, &market, given.data()};
        if (functions().price != nullptr) call(functions().price, &question);
        std::vector<std::optional<double>> stated(types.size());
        for (std::size_t type = 0; type < types.size(); ++type) {
            if (given[type] != TRIMTAB_NO_PRICE) stated[type] = given[type];
        }
        return stated;
    }

    /// The share that it gives each type. Groups are numbered, and a weight of 0 is no share.
    std::vector<trimtab_share> shares(const std::vector<NodeType>& types) {
        detail::Arena arena;
        const std::vector<std::string> resources = resources_of(types, {});
        const trimtab_market market = market_of(arena, types, resources, {}, {});
        std::vector<trimtab_share> given(types.size());
        const trimtab_share_call question{TRIMTAB_SHARE_CALL_SIZE, 0, &market, given.data()};
        if (functions().share != nullptr) call(functions().share, &question);
        return given;
    }

private:
    trimtab_scorer functions() const { return table<trimtab_scorer>(TRIMTAB_SCORER_TABLE); }

    static Amount size_of(const NodeType& type, const std::string& name) {
        return amount_of(type.leader_resources.contains(name) ? type.leader_resources : type.resources, name);
    }

    static std::int64_t copies_on(const NodeType& type, const Resources& request, std::int64_t most) {
        for (const auto& [name, need] : request) {
            if (need > 0) most = std::min(most, size_of(type, name) / need);
        }
        return request.empty() ? 0 : most;
    }

    trimtab_market market_of(detail::Arena& arena, const std::vector<NodeType>& types,
                             const std::vector<std::string>& resources, const Resources& request,
                             const std::vector<Failure>& failures) {
        fleet_ = {.now = now(), .nodes = nodes_};
        std::vector<Amount> sizes;
        for (const NodeType& type : types) {
            fleet_.types.push_back({type});
            for (const std::string& name : resources) sizes.push_back(size_of(type, name));
        }
        for (const FleetNode& node : nodes_) {
            if (node.head) continue;
            fleet_.cost_per_hour += node.price.value_or(0);
            if (node.type && node.state != FleetNode::State::draining) ++fleet_.types.at(*node.type).hosts;
        }
        lent_fleet_ = detail::lend(arena, fleet_);
        const auto fits = [&](const NodeType& type) -> std::uint8_t { return copies_on(type, request, 1) > 0; };
        return {.struct_size = TRIMTAB_MARKET_SIZE,
                .type_count = static_cast<std::uint32_t>(types.size()),
                .generation = ++generation_,
                .shape_count = request.empty() ? 0U : 1U,
                .failure_count = static_cast<std::uint32_t>(failures.size()),
                .types = detail::lend_all(arena, types),
                .failures = detail::lend_all(arena, failures),
                .resources = detail::lend(arena, resources),
                .sizes = arena.map(sizes, [](Amount size) { return size; }),
                .needs = arena.map(resources, [&](const std::string& name) { return amount_of(request, name); }),
                .fits = arena.map(types, fits),
                .now = fleet_.now,
                .context = this,
                .fleet = [](void* self) { return static_cast<ScorerBench*>(self)->lent_fleet_; }};
    }

    static void read(const trimtab_score_call& answered, std::uint32_t index, Verdict& verdict) {
        const trimtab_verdict& given = answered.verdicts[index];
        verdict.veto = (given.flags & TRIMTAB_VERDICT_VETO) != 0;
        verdict.doubtful = (given.flags & TRIMTAB_VERDICT_DOUBTFUL) != 0;
        verdict.last_resort = (given.flags & TRIMTAB_VERDICT_LAST_RESORT) != 0;
        std::ranges::copy(given.rank, verdict.rank.begin());
        if ((given.flags & TRIMTAB_VERDICT_COSTED) != 0) verdict.cost = given.cost;
        if (answered.at_most[index] != 0) verdict.at_most = answered.at_most[index];
        if (answered.until[index] != 0) verdict.until = answered.until[index];
        if (answered.doubt_until[index] != 0) verdict.doubt_until = answered.doubt_until[index];
    }

    static std::vector<std::string> resources_of(const std::vector<NodeType>& types, Resources all) {
        for (const NodeType& type : types) {
            all.insert(type.resources.begin(), type.resources.end());
            all.insert(type.leader_resources.begin(), type.leader_resources.end());
        }
        std::vector<std::string> names;
        for (const auto& [name, amount] : all) names.push_back(name);
        return names;
    }

    static void keep_reason(void* verdicts, std::uint32_t candidate, trimtab_str reason) {
        static_cast<std::vector<Verdict>*>(verdicts)->at(candidate).reason = detail::view(reason);
    }

    std::uint64_t generation_ = 0;
    std::vector<FleetNode> nodes_;
    FleetView fleet_;
    const trimtab_fleet* lent_fleet_ = nullptr;
};

}  // namespace trimtab::testing
