#include <future>

#include "host/reconciling/advice.hpp"
#include "tools/conformance/criteria.hpp"
#include "tools/conformance/strategy_rounds.hpp"
#include "trimtab/detail/marshal_strategy.hpp"

namespace trimtab::tools {
namespace {

/// A new instance's advice on each round, all of it checked. The first round brings `saved`.
std::vector<Advice> advice_on(const Subject& subject, std::span<const Round> rounds, const std::string& saved = {}) {
    std::atomic<Seconds> now = rounds.front().fleet.now;
    const Instance instance(subject.spec, {.now = [&] { return now.load(); }, .seed = 1});
    std::vector<Advice> answers;
    for (Round round : rounds) {
        now = round.fleet.now;
        if (answers.empty()) {
            round.changes.insert(round.changes.begin(), {.kind = FleetChange::Kind::lost, .time = now});
            round.saved = saved;
        }
        Advice& advice = answers.emplace_back(Advice{.cordon = std::vector<std::uint8_t>(round.fleet.nodes.size())});
        for (const WaitingWork& work : round.waiting) advice.admit.push_back(work.count);
        for (FleetNode& node : round.fleet.nodes) {
            const NodeType* type = node.type ? &round.fleet.types[*node.type].node_type : nullptr;
            node.idle_timeout = advice.idle_timeout.emplace_back(subject.config.rules.idle_timeout_of(type));
        }
        const Advice configured = advice;
        detail::Arena arena;
        trimtab_advise_call call = detail::lend(arena, round);
        detail::answer_into(advice, call);
        instance.call_or_blame(instance.table<trimtab_strategy>(TRIMTAB_STRATEGY_TABLE).advise, &call);
        const std::string fault = fault_in(advice, configured);
        require(fault.empty(), fault);
    }
    return answers;
}

void gives_sound_advice(const Subject& subject) {
    for (const std::uint64_t seed : {1, 2, 3, 4}) advice_on(subject, varied_rounds(subject.config.rules, seed));
}

/// A provider may supply every node type, and have yet to answer.
void copes_with_an_empty_fleet(const Subject& subject) {
    std::vector<Round> rounds = varied_rounds(subject.config.rules, 1);
    for (Round& round : rounds) round = {.fleet = {.now = round.fleet.now}, .waiting = round.waiting};
    rounds.front().waiting.clear();
    advice_on(subject, rounds);
}

void ignores_unknown_changes(const Subject& subject) {
    std::vector<Round> rounds = varied_rounds(subject.config.rules, 1);
    const std::vector<Advice> plain = advice_on(subject, rounds);
    // Advice that differs by itself breaks another rule.
    const bool repeats = plain == advice_on(subject, rounds);
    for (Round& round : rounds) {
        const FleetChange unknown{.kind = FleetChange::Kind{1000},
                                  .time = round.fleet.now,
                                  .worker = round.fleet.nodes.back().worker,
                                  .node_type = round.fleet.types.front().node_type.name};
        round.changes.push_back(unknown);
    }
    require(advice_on(subject, rounds) == plain || !repeats, "they changed its advice");
}

void repeats_its_advice(const Subject& subject) {
    const std::vector<Round> rounds = varied_rounds(subject.config.rules, 2);
    const std::vector<Advice> first = advice_on(subject, rounds);
    require(first == std::async(std::launch::async, [&] { return advice_on(subject, rounds); }).get(),
            "a second instance, on another thread, advised differently");
}

void takes_back_its_state(const Subject& subject) {
    const std::vector<Round> rounds = varied_rounds(subject.config.rules, 3);
    const std::vector<Advice> answers = advice_on(subject, rounds);
    for (std::size_t next = 1; next < rounds.size(); ++next) {
        const std::span following = std::span(rounds).subspan(next, std::min<std::size_t>(5, rounds.size() - next));
        if (const auto& state = answers[next - 1].save) advice_on(subject, following, *state);
    }
}

/// State outlives the library that wrote it. To fail on it is a fault too, since every retry would get the same.
void survives_foreign_state(const Subject& subject) {
    const std::vector<Round> rounds = varied_rounds(subject.config.rules, 3);
    std::string own;
    for (const Advice& advice : advice_on(subject, rounds)) own = advice.save.value_or(own);
    std::vector<std::string> states{"x",
                                    "-1",
                                    "nan",
                                    R"({"version": 1000})",
                                    std::string(64, '\0'),
                                    std::string(TRIMTAB_MAX_SAVED_BYTES, '\xff'),
                                    (own + own).substr(0, TRIMTAB_MAX_SAVED_BYTES)};
    for (std::size_t at = 0; at < own.size(); at += 1 + own.size() / 32) {
        states.push_back(own.substr(0, at));
        states.push_back(own);
        states.back()[at] = static_cast<char>(~own[at]);
    }
    for (const std::string& state : states) advice_on(subject, std::span(rounds).last(5), state);
}

}  // namespace

std::vector<Criterion> strategy_criteria() {
    return {{"its advice is within bounds, on varied rounds", gives_sound_advice},
            {"it copes with an empty fleet", copes_with_an_empty_fleet},
            {"it ignores changes of an unknown kind", ignores_unknown_changes},
            {"equal rounds and an equal seed give equal advice", repeats_its_advice},
            {"a new instance accepts the state that it saved", takes_back_its_state},
            {"damaged or foreign saved state does not make it fail", survives_foreign_state}};
}

}  // namespace trimtab::tools
