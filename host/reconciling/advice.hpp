// Turns a snapshot into a round for the strategies, and their advice into the snapshot that the planner gets.
#pragma once

#include "host/model/decision.hpp"
#include "host/model/rules.hpp"
#include "host/reconciling/records.hpp"
#include "trimtab/detail/marshal.hpp"
#include "trimtab/strategy_model.hpp"

namespace trimtab::host {

/// One strategy's part in a round. Its arrays include the answers of the strategies before it.
struct StrategyAdvice {
    std::string strategy;
    Advice advice;
    std::string failure;  ///< if not empty, its own answers were dropped
};

/// Calls the strategies in order. The changes are those since the last call.
using AdviseFunction = std::function<std::vector<StrategyAdvice>(
    const Rules&, const Snapshot&, const std::vector<FleetChange>& changes, const SavedStates& saved)>;

/// The inputs of a call, without changes. Its waiting work is the snapshot's demand, but for displaced work, and then
/// its gangs.
trimtab_advise_call lend_round(detail::Arena& arena, const Rules& rules, const Snapshot& snapshot);
/// What the first strategy starts from.
Advice configured_advice(const Snapshot& snapshot);
/// The first rule of the ABI that the advice breaks, in words; empty if none.
std::string fault_in(const Advice& advice, const Advice& configured);

/// Applies all of the advice but its replacements, and gives the reasons.
std::vector<StrategyNote> apply_advice(const std::vector<StrategyAdvice>& answers, Snapshot& snapshot);

/// A cordon may send work to a cheaper node, but never to one that costs as much, nor leave it with no place or waiting
/// past `max_hold_s`. Lifts those that the plan shows to do so, and returns whether there were any.
bool lift_harmful_cordons(const Rules& rules, const Plan& plan, Snapshot& snapshot);

}  // namespace trimtab::host
