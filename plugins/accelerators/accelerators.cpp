#include "trimtab/scorer.hpp"

namespace {

using trimtab::Setting;
using trimtab::Value;

class Accelerators : public trimtab::Scorer {
public:
    static std::vector<Setting> settings() {
        return {{"resources", Setting::Type::texts, Value::list({"GPU", "TPU", "NPU", "HPU", "neuron_cores"}),
                 "the resources that make a node an accelerator node"},
                {"last_resort", Setting::Type::boolean, false,
                 "buy accelerator nodes for other work when every other type is capped or sold out"}};
    }

    explicit Accelerators(const trimtab::Context& context)
        : names_(context.settings["resources"].items()), last_resort_(context.settings["last_resort"].boolean()) {}

    void prepare(const trimtab::Market& market) override {
        accelerated_.assign(market.types.size(), false);
        for (std::size_t resource = 0; resource < market.resources.size(); ++resource) {
            if (std::ranges::find(names_, market.resources[resource], &Value::text) == names_.end()) continue;
            for (std::size_t type = 0; type < market.types.size(); ++type) {
                if (market.size(type, resource) > 0) accelerated_[type] = true;
            }
        }
        // Work that asks for an accelerator fits no plain type either, so one test covers both.
        fits_plain_type_.assign(market.shape_count, false);
        for (std::size_t shape = 0; shape < market.shape_count; ++shape) {
            for (std::size_t type = 0; type < market.types.size(); ++type) {
                if (!accelerated_[type] && market.fits(shape, type)) fits_plain_type_[shape] = true;
            }
        }
    }

    trimtab::Verdict score(const trimtab::Candidate& candidate) override {
        const auto holds = candidate.holds();
        const auto could_go_elsewhere = [&](const trimtab_hold& hold) { return fits_plain_type_[hold.shape]; };
        if (!accelerated_[candidate.type_index()] || holds.empty() || !std::ranges::all_of(holds, could_go_elsewhere)) {
            return {};
        }
        return {.veto = !last_resort_,
                .rank = {last_resort_ ? -1.0 : 0.0},
                .reason = candidate.explaining() ? "none of this work needs an accelerator" : "",
                .last_resort = true};
    }

private:
    std::vector<Value> names_;
    bool last_resort_;
    std::vector<bool> accelerated_;
    std::vector<bool> fits_plain_type_;
};

}  // namespace

TRIMTAB_SCORER(Accelerators, "accelerators", "Buys no accelerator node for work that another type could hold");
