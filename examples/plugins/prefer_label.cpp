#include <trimtab/scorer.hpp>

class PreferLabel : public trimtab::Scorer {
public:
    static std::vector<trimtab::Setting> settings() {
        return {{.name = "label", .default_value = "market", .description = "The label to look at"},
                {.name = "value", .default_value = "reserved", .description = "The value to prefer"}};
    }

    explicit PreferLabel(const trimtab::Context& context)
        : wanted_{context.settings["label"].text(), {context.settings["value"].text()}} {}

    trimtab::Verdict score(const trimtab::Candidate& candidate) override {
        if (wanted_.holds(candidate.type().labels)) return {};
        return {.rank = {-1}, .reason = "it lacks the preferred label"};
    }

private:
    trimtab::Term wanted_;
};

TRIMTAB_SCORER(PreferLabel, "prefer_label", "Buys node types with a given label first");
