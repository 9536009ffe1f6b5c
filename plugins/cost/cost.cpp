#include "trimtab/scorer.hpp"

namespace {

class Cost : public trimtab::Scorer {
public:
    trimtab::Verdict score(const trimtab::Candidate& candidate) override {
        if (candidate.type().price) return {.cost = candidate.type().price};
        return {.rank = {-1}, .reason = "it has no price"};
    }
};

}  // namespace

TRIMTAB_SCORER(Cost, "cost", "Buys the mix of types with the lowest price; unpriced types come last");
