#pragma once

#include "trimtab/scorer.hpp"
#include "trimtab/testing/bench.hpp"

namespace trimtab::testing {

class ScorerBench : public Bench {
public:
    explicit ScorerBench(const std::filesystem::path& file, const Options& options = {})
        : Bench(file, "scorer", options) {}

    /// A verdict on a new host of each type, which holds as many of `count` equal requests as fit.
    std::vector<Verdict> score(const std::vector<NodeType>& types, const Resources& request = {},
                               std::int64_t count = 1, const std::vector<Failure>& failures = {}) {
        const std::vector<std::string> resources = resources_of(types, request);
        std::vector<std::uint32_t> indices;
        std::vector<std::uint32_t> offsets{0};
        std::vector<trimtab_hold> holds;
        std::vector<std::int64_t> held;
        std::vector<Amount> sizes;
        for (const NodeType& type : types) {
            indices.push_back(static_cast<std::uint32_t>(indices.size()));
            held.push_back(request.empty() ? 0 : count);
            for (const std::string& name : resources) {
                sizes.push_back(
                    amount_of(type.leader_resources.contains(name) ? type.leader_resources : type.resources, name));
                const Amount need = amount_of(request, name);
                if (need > 0) held.back() = std::min(held.back(), sizes.back() / need);
            }
            if (held.back() > 0) holds.push_back({0, 0, held.back()});
            offsets.push_back(static_cast<std::uint32_t>(holds.size()));
        }

        detail::Arena arena;
        const trimtab_market market{
            .struct_size = TRIMTAB_MARKET_SIZE,
            .type_count = static_cast<std::uint32_t>(types.size()),
            .generation = ++generation_,
            .shape_count = request.empty() ? 0U : 1U,
            .failure_count = static_cast<std::uint32_t>(failures.size()),
            .types = detail::lend_all(arena, types),
            .failures = detail::lend_all(arena, failures),
            .resources = detail::lend(arena, resources),
            .sizes = sizes.data(),
            .needs = arena.map(resources, [&](const std::string& name) { return amount_of(request, name); }),
            .fits = arena.map(held, [](std::int64_t copies) -> std::uint8_t { return copies > 0; })};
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
                                          .explain = keep_reason};
        call(table<trimtab_scorer>(TRIMTAB_SCORER_TABLE).score, &question);

        for (const std::uint32_t index : indices) {
            const trimtab_verdict& given = question.verdicts[index];
            verdicts[index].veto = (given.flags & TRIMTAB_VERDICT_VETO) != 0;
            verdicts[index].doubtful = (given.flags & TRIMTAB_VERDICT_DOUBTFUL) != 0;
            std::ranges::copy(given.rank, verdicts[index].rank.begin());
            if ((given.flags & TRIMTAB_VERDICT_COSTED) != 0) verdicts[index].cost = given.cost;
        }
        return verdicts;
    }

private:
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
};

}  // namespace trimtab::testing
