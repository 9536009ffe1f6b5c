#include "host/loop/strategies.hpp"

#include <fmt/core.h>

#include "trimtab/detail/marshal_strategy.hpp"

namespace trimtab::host {
namespace {

/// What the round's outline leaves out is lent straight from the snapshot.
trimtab_advise_call lend_in_full(detail::Arena& arena, const Round& round, const Snapshot& snapshot) {
    const trimtab_advise_call call = detail::lend(arena, round);
    for (std::size_t index = 0; index < snapshot.nodes.size(); ++index) {
        // NOLINTNEXTLINE(cppcoreguidelines-pro-type-const-cast): it is the arena's, and no plugin has seen it yet.
        auto& lent = const_cast<trimtab_fleet_node&>(*call.fleet->nodes[index]);
        lent.total = detail::lend(arena, snapshot.nodes[index].total);
        lent.available = detail::lend(arena, snapshot.nodes[index].available);
        lent.labels = detail::lend(arena, snapshot.nodes[index].labels);
    }
    return call;
}

}  // namespace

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

void Strategies::call(Slot& slot, trimtab_advise_call inputs, const Round& round, const SavedStates& saved,
                      Advice& advice) {
    detail::Arena arena;
    std::vector<FleetChange> changes;
    if (!std::exchange(slot.up_to_date, false)) {
        changes.push_back({.kind = FleetChange::Kind::lost, .time = round.fleet.now});
        changes.insert(changes.end(), round.changes.begin(), round.changes.end());
        inputs.changes = detail::lend_all(arena, changes);
        inputs.change_count = changes.size();
        if (const auto state = saved.find(slot.name); state != saved.end()) inputs.saved = detail::lend(state->second);
    }
    detail::answer_into(advice, inputs);
    slot.instance.call_or_blame(slot.instance.table<trimtab_strategy>(TRIMTAB_STRATEGY_TABLE).advise, &inputs);
    if (const std::string fault = fault_in(advice, round); !fault.empty())
        throw PluginError(slot.instance.title(), fault);
    slot.up_to_date = true;
}

std::vector<StrategyAdvice> Strategies::advise(const Rules& rules, const Snapshot& snapshot,
                                               const std::vector<FleetChange>& changes, const SavedStates& saved,
                                               const std::function<void(const PluginError&)>& on_failure) {
    if (slots_.empty()) return {};
    Round round = round_of(rules, snapshot);
    round.changes = changes;
    detail::Arena arena;
    const trimtab_advise_call inputs = lend_in_full(arena, round, snapshot);

    std::vector<StrategyAdvice> answers;
    Advice given = configured_advice(round, snapshot);
    for (const std::shared_ptr<Slot>& slot : slots_) {
        StrategyAdvice& answer = answers.emplace_back(StrategyAdvice{slot->name, given});
        try {
            call(*slot, inputs, round, saved, answer.advice);
            given = {answer.advice.admit, answer.advice.idle_timeout, answer.advice.cordon};
        } catch (const PluginError& error) {
            answer = {slot->name, given, error.what()};
            if (on_failure) on_failure(error);
        }
    }
    return answers;
}

}  // namespace trimtab::host
