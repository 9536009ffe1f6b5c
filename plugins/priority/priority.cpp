#include <fmt/core.h>

#include "trimtab/scorer.hpp"

namespace {

class Priority : public trimtab::Scorer {
public:
    trimtab::Verdict score(const trimtab::Candidate& candidate) override {
        const std::int64_t priority = candidate.type().priority;
        return {.rank = {static_cast<double>(priority)},
                .reason = candidate.explaining() ? fmt::format("its priority is {}", priority) : std::string()};
    }
};

}  // namespace

TRIMTAB_SCORER(Priority, "priority", "Buys the types with the highest `priority` first");
