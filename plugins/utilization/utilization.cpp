#include <fmt/core.h>

#include "trimtab/scorer.hpp"

namespace {

using trimtab::to_units;

/// Ray's ranking. In order: no GPU node without GPU work; more kinds of resource in use; the least used resource; the
/// mean. A resource counts as its size times the cube of its used fraction, so large, full nodes win.
class Utilization : public trimtab::Scorer {
public:
    void prepare(const trimtab::Market& market) override {
        sizes_.assign(market.types.size(), {});
        for (std::size_t resource = 0; resource < market.resources.size(); ++resource) {
            if (trimtab::is_implicit(market.resources[resource])) continue;
            for (std::size_t type = 0; type < market.types.size(); ++type) {
                const trimtab::Amount size = market.size(type, resource);
                const std::string& name = market.resources[resource];
                const bool declared =
                    market.types[type].resources.contains(name) || market.types[type].leader_resources.contains(name);
                if (size > 0) sizes_[type].push_back({resource, to_units(size), name == "GPU", declared});
            }
        }
    }

    trimtab::Verdict score(const trimtab::Candidate& candidate) override {
        const std::vector<Size>& sizes = sizes_[candidate.type_index()];
        bool wastes_gpus = false;
        double kinds = 0;
        double counted = 0;
        double least = 0;
        double sum = 0;
        for (const Size& size : sizes) {
            const double fraction = to_units(candidate.used(size.resource)) / size.units;
            // What a type has only been seen to have must not change its rank for work that does not ask for it.
            if (!size.declared && fraction == 0) continue;
            const double filled = size.units * fraction * fraction * fraction;
            wastes_gpus = wastes_gpus || (size.is_gpu && fraction == 0);
            kinds += fraction > 0 ? 1 : 0;
            least = counted++ == 0 ? filled : std::min(least, filled);
            sum += filled;
        }
        const double mean = counted == 0 ? 0 : sum / counted;
        return {.rank = {wastes_gpus ? 0.0 : 1.0, kinds, least, mean},
                .reason = candidate.explaining() ? describe(candidate) : std::string()};
    }

private:
    struct Size {
        std::size_t resource = 0;
        double units = 0;
        bool is_gpu = false;
        bool declared = true;
    };

    std::string describe(const trimtab::Candidate& candidate) const {
        std::string text;
        for (const Size& size : sizes_[candidate.type_index()]) {
            text += fmt::format("{}{:.0f}% of its {}", text.empty() ? "the work would use " : ", ",
                                100 * to_units(candidate.used(size.resource)) / size.units,
                                candidate.market().resources[size.resource]);
        }
        return text;
    }

    std::vector<std::vector<Size>> sizes_;  // by type
};

}  // namespace

TRIMTAB_SCORER(Utilization, "utilization", "Prefers the type that the demand fills best, as Ray's autoscaler does");
