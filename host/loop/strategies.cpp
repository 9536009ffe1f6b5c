#include "host/loop/strategies.hpp"

#include <fmt/core.h>

#include "trimtab/detail/marshal_strategy.hpp"

namespace trimtab::host {

Strategies::Strategies(const std::vector<PluginSpec>& specs, const ServicesFor& services, const Strategies* earlier) {
    std::map<std::string, int> instances;
    for (const PluginSpec& spec : specs) {
        const int number = ++instances[spec.instance_name];
        const std::string name = number == 1 ? spec.instance_name : fmt::format("{}#{}", spec.instance_name, number);
        if (spec.component == nullptr) continue;
        const auto unchanged = [&](const std::shared_ptr<Slot>& slot) {
            return slot->name == name && slot->spec.component == spec.component && slot->spec.settings == spec.settings;
        };
        if (earlier != nullptr && std::ranges::any_of(earlier->slots_, unchanged)) {
            slots_.push_back(*std::ranges::find_if(earlier->slots_, unchanged));
        } else {
            slots_.push_back(std::make_shared<Slot>(Slot{name, spec, Instance(spec, services(spec.instance_name))}));
        }
    }
}

void Strategies::call(Slot& slot, trimtab_advise_call inputs, const SavedStates& saved, const Advice& configured,
                      Advice& advice) {
    detail::Arena arena;
    std::vector<const trimtab_change*> changes;
    const FleetChange lost{.kind = FleetChange::Kind::lost, .time = inputs.fleet->now};
    if (!std::exchange(slot.up_to_date, false)) {
        changes.push_back(detail::lend(arena, lost));
        changes.insert(changes.end(), inputs.changes, inputs.changes + inputs.change_count);
        inputs.changes = changes.data();
        inputs.change_count = changes.size();
        if (const auto state = saved.find(slot.name); state != saved.end()) inputs.saved = detail::lend(state->second);
    }
    detail::answer_into(advice, inputs);
    slot.instance.call_or_blame(slot.instance.table<trimtab_strategy>(TRIMTAB_STRATEGY_TABLE).advise, &inputs);
    if (const std::string fault = fault_in(advice, configured); !fault.empty())
        throw PluginError(slot.instance.title(), fault);
    slot.up_to_date = true;
}

std::vector<StrategyAdvice> Strategies::advise(const Rules& rules, const Snapshot& snapshot,
                                               const std::vector<FleetChange>& changes, const SavedStates& saved,
                                               const std::function<void(const PluginError&)>& on_failure) {
    if (slots_.empty()) return {};
    detail::Arena arena;
    trimtab_advise_call inputs = lend_round(arena, rules, snapshot);
    inputs.changes = detail::lend_all(arena, changes);
    inputs.change_count = changes.size();

    std::vector<StrategyAdvice> answers;
    const Advice configured = configured_advice(snapshot);
    Advice given = configured;
    for (const std::shared_ptr<Slot>& slot : slots_) {
        StrategyAdvice& answer = answers.emplace_back(StrategyAdvice{slot->name, given});
        try {
            call(*slot, inputs, saved, configured, answer.advice);
            given = {answer.advice.admit, answer.advice.idle_timeout, answer.advice.cordon};
        } catch (const PluginError& error) {
            answer = {slot->name, given, error.what()};
            if (on_failure) on_failure(error);
        }
    }
    return answers;
}

}  // namespace trimtab::host
