#include "host/reconciling/advice.hpp"

#include <fmt/format.h>

#include <cmath>

#include "host/model/assignment.hpp"
#include "host/model/describe.hpp"
#include "host/model/fleet_view.hpp"
#include "host/model/money.hpp"

namespace trimtab::host {
namespace {

using Subject = Advice::Note::Subject;

/// Displaced work comes last.
std::size_t waiting_rows(const Snapshot& snapshot) {
    return static_cast<std::size_t>(std::ranges::count(snapshot.demand, 0, &WaitingDemand::displaced_from));
}

bool is_amount(double number) {
    return std::isfinite(number) && number >= 0;
}

bool is_sound(const Advice::Reserve& reserve) {
    const auto in_range = [](const auto& need) { return need.second >= 0 && need.second <= max_amount; };
    return reserve.kind <= Advice::Reserve::Kind::minimum && reserve.demand.count >= 0 &&
           reserve.demand.count <= max_count && std::ranges::all_of(reserve.demand.request.resources, in_range);
}

/// Work that has waited for `max_hold_s` is admitted whatever the advice.
void hold_back(const std::vector<std::int64_t>& admit, Snapshot& snapshot) {
    const std::size_t rows = waiting_rows(snapshot);
    for (std::size_t index = 0; index < rows; ++index) {
        WaitingDemand& row = snapshot.demand[index];
        row.held = std::max<std::int64_t>(0, row.count - std::max(admit[index], row.urgent));
        row.count -= row.held;
    }
    for (std::size_t index = 0; index < snapshot.gangs.size(); ++index) {
        snapshot.gangs[index].held = admit[rows + index] == 0 && !snapshot.gangs[index].urgent;
    }
}

StrategyNote add_reserve(const std::string& strategy, Advice::Reserve reserve, Snapshot& snapshot) {
    std::erase_if(reserve.demand.request.resources, [](const auto& need) { return need.second == 0; });
    const bool minimum = reserve.kind == Advice::Reserve::Kind::minimum;
    (minimum ? snapshot.minimum : snapshot.headroom).push_back(reserve.demand);
    snapshot.reserved_minimum += minimum ? 1 : 0;
    return {strategy,
            fmt::format("{} of {} x {}", minimum ? "a minimum" : "headroom", reserve.demand.count,
                        describe(reserve.demand.request)),
            std::move(reserve.reason)};
}

/// Leaves the reason with its subject too. `rows` is how many of the waiting are not gangs.
StrategyNote attach(const std::string& strategy, const Advice::Note& note, std::size_t rows, Snapshot& snapshot) {
    StrategyNote attached{strategy, "", note.reason, note.saving};
    const std::string signed_reason = strategy + ": " + note.reason;
    if (note.subject == Subject::node) {
        snapshot.nodes[note.index].advice = signed_reason;
        attached.subject = "node " + snapshot.nodes[note.index].id;
    } else if (note.subject == Subject::waiting && note.index < rows) {
        snapshot.demand[note.index].advice = signed_reason;
        attached.subject = describe(snapshot.demand[note.index].request);
    } else if (note.subject == Subject::waiting) {
        WaitingGang& gang = snapshot.gangs[note.index - rows];
        gang.advice = signed_reason;
        attached.subject = "gang " + (gang.id.empty() ? std::to_string(note.index - rows) : gang.id);
    }
    return attached;
}

bool has_room(const Node& node, const Request& request) {
    const auto fits = [&](const auto& need) {
        return is_implicit(need.first) || need.second <= amount_of(node.available, need.first);
    };
    const auto matches = [&](const Selector& selector) { return selects(selector, node.labels); };
    return std::ranges::all_of(request.resources, fits) &&
           (request.selectors.empty() || std::ranges::any_of(request.selectors, matches));
}

/// For each waiting request that is not left to a running node: the price of the dearest host that the plan buys for
/// it, or infinity if it is unmet or overdue.
std::map<const Request*, double> prices_of_waiting(const Snapshot& snapshot, const Plan& plan) {
    std::map<const Request*, double> prices;
    const auto note = [&](const Demand& row, double price) {
        prices[&row.request] = std::max(prices[&row.request], price);
    };
    const auto note_work = [&](WorkRef work, double price) {
        if (work.kind == WorkRef::Kind::demand && snapshot.demand[work.index].displaced_from == 0)
            note(snapshot.demand[work.index], price);
        if (work.kind != WorkRef::Kind::gang) return;
        for (const Demand& bundle : snapshot.gangs[work.index].bundles) note(bundle, price);
    };
    for (const Launch& launch : plan.launch) {
        for (const Hold& hold : launch.holds) note_work(hold.work, launch.price.value_or(HUGE_VAL));
    }
    for (const Unmet& unmet : plan.unmet) note_work(unmet.work, HUGE_VAL);
    for (const WaitingDemand& row : snapshot.demand) {
        if (row.urgent > 0) note(row, HUGE_VAL);
    }
    return prices;
}

}  // namespace

bool lift_harmful_cordons(const Rules& rules, const Plan& plan, Snapshot& snapshot) {
    if (std::ranges::none_of(snapshot.nodes, &Node::cordoned)) return false;
    const std::map<const Request*, double> prices = prices_of_waiting(snapshot, plan);
    bool lifted = false;
    for (Node& node : snapshot.nodes) {
        if (!node.cordoned || node.state != Node::State::running) continue;
        const double price = price_of(node, rules.find_type(node.type));
        const auto harmed = [&](const auto& waiting) {
            return waiting.second >= price && has_room(node, *waiting.first);
        };
        node.cordoned = std::ranges::none_of(prices, harmed);
        lifted |= !node.cordoned;
    }
    return lifted;
}

trimtab_advise_call lend_round(detail::Arena& arena, const Rules& rules, const Snapshot& snapshot) {
    const std::size_t rows = waiting_rows(snapshot);
    auto* waiting = arena.array<const trimtab_waiting*>(rows + snapshot.gangs.size());
    for (std::uint32_t index = 0; index < rows; ++index) {
        const WaitingDemand& row = snapshot.demand[index];
        waiting[index] = arena.keep(trimtab_waiting{.struct_size = TRIMTAB_WAITING_SIZE,
                                                    .id = fingerprint(snapshot, {WorkRef::Kind::demand, index}),
                                                    .requests = arena.keep(detail::lend(arena, row)),
                                                    .request_count = 1,
                                                    .count = row.count,
                                                    .tasks = row.tasks,
                                                    .age = row.age});
    }
    for (std::uint32_t index = 0; index < snapshot.gangs.size(); ++index) {
        const WaitingGang& gang = snapshot.gangs[index];
        waiting[rows + index] = arena.keep(trimtab_waiting{.struct_size = TRIMTAB_WAITING_SIZE,
                                                           .flags = TRIMTAB_WAITING_GANG,
                                                           .id = fingerprint(snapshot, {WorkRef::Kind::gang, index}),
                                                           .requests = detail::lend_all(arena, gang.bundles),
                                                           .request_count = gang.bundles.size(),
                                                           .count = 1,
                                                           .age = gang.age});
    }
    return {.struct_size = TRIMTAB_ADVISE_CALL_SIZE,
            .fleet = lend_fleet(arena, rules, snapshot),
            .waiting = waiting,
            .waiting_count = rows + snapshot.gangs.size()};
}

Advice configured_advice(const Snapshot& snapshot) {
    Advice advice{.cordon = std::vector<std::uint8_t>(snapshot.nodes.size())};
    for (const WaitingDemand& row : std::span(snapshot.demand).first(waiting_rows(snapshot)))
        advice.admit.push_back(row.count);
    advice.admit.resize(advice.admit.size() + snapshot.gangs.size(), 1);
    advice.idle_timeout.reserve(snapshot.nodes.size());
    for (const Node& node : snapshot.nodes) advice.idle_timeout.push_back(node.idle_timeout);
    return advice;
}

std::string fault_in(const Advice& advice, const Advice& configured) {
    for (std::size_t index = 0; index < configured.admit.size(); ++index) {
        const std::int64_t admitted = advice.admit[index];
        if (admitted >= 0 && admitted <= configured.admit[index]) continue;
        return fmt::format("it admitted {} of {} waiting", admitted, configured.admit[index]);
    }
    if (!std::ranges::all_of(advice.idle_timeout, is_amount))
        return "it gave an idle timeout that is negative or not finite";
    if (std::isnan(advice.next_call)) return "it asked to be called at a time that is not a number";
    if (!std::ranges::all_of(advice.reserve, is_sound)) return "it reserved an unknown kind, or amounts out of range";
    const auto is_node = [&](std::size_t index) { return index < configured.idle_timeout.size(); };
    for (const Advice::Replace& replace : advice.replace) {
        if (replace.nodes.empty() || !std::ranges::all_of(replace.nodes, is_node))
            return "it proposed to replace no node, or an unknown one";
        if (!is_amount(replace.least_saving) || !is_amount(replace.timeout)) {
            return "it proposed a saving or a timeout that is negative or not finite";
        }
    }
    for (const Advice::Note& note : advice.notes) {
        const bool known = note.subject == Subject::node      ? is_node(note.index)
                           : note.subject == Subject::waiting ? note.index < configured.admit.size()
                                                              : true;
        if (!known || !std::isfinite(note.saving))
            return "it explained an unknown subject, or a saving that is not finite";
    }
    if (advice.save && advice.save->size() > TRIMTAB_MAX_SAVED_BYTES) {
        return fmt::format("it saved {} bytes, and the limit is {}", advice.save->size(), TRIMTAB_MAX_SAVED_BYTES);
    }
    return {};
}

std::vector<StrategyNote> apply_advice(const std::vector<StrategyAdvice>& answers, Snapshot& snapshot) {
    for (std::size_t index = 0; index < snapshot.nodes.size(); ++index) {
        Node& node = snapshot.nodes[index];
        if (!answers.empty()) node.idle_timeout = answers.back().advice.idle_timeout[index];
        node.cordoned = !answers.empty() && answers.back().advice.cordon[index] != 0 && node.can_cordon;
    }
    if (!answers.empty()) hold_back(answers.back().advice.admit, snapshot);

    std::vector<StrategyNote> notes;
    const std::size_t rows = waiting_rows(snapshot);
    for (const auto& [strategy, advice, failure] : answers) {
        for (const Advice::Reserve& reserve : advice.reserve) {
            if (reserve.demand.count > 0) notes.push_back(add_reserve(strategy, reserve, snapshot));
        }
        for (const Advice::Note& note : advice.notes) notes.push_back(attach(strategy, note, rows, snapshot));
    }
    return notes;
}

}  // namespace trimtab::host
