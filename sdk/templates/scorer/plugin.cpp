#include <trimtab/scorer.hpp>

class MyScorer : public trimtab::Scorer {
public:
    static std::vector<trimtab::Setting> settings() {
        return {{.name = "max_price",
                 .type = trimtab::Setting::Type::number,
                 .default_value = 10.0,
                 .description = "The most to pay for a host and hour",
                 .minimum = 0}};
    }

    explicit MyScorer(const trimtab::Context& context) : max_price_(context.settings["max_price"].number()) {}

    // Asked of each new host that the planner considers. An empty verdict has no opinion.
    trimtab::Verdict score(const trimtab::Candidate& candidate) override {
        if (candidate.type().price.value_or(0) <= max_price_) return {};
        return {.veto = true, .reason = "its price is above max_price"};
    }

private:
    double max_price_;
};

TRIMTAB_SCORER(MyScorer, "@NAME@", "Never buys a node type above a price");
