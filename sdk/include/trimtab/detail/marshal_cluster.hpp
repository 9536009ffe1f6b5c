#pragma once

#include "trimtab/cluster_model.hpp"
#include "trimtab/detail/marshal.hpp"

namespace trimtab::detail {

inline const trimtab_member* lend(Arena& arena, const Member& member) {
    return arena.keep(trimtab_member{.struct_size = TRIMTAB_MEMBER_SIZE,
                                     .state = static_cast<std::uint32_t>(member.state),
                                     .flags = flag_if(member.head, TRIMTAB_MEMBER_HEAD) |
                                              flag_if(member.holds_bundle, TRIMTAB_MEMBER_HOLDS_BUNDLE) |
                                              flag_if(member.holds_actor, TRIMTAB_MEMBER_HOLDS_ACTOR) |
                                              flag_if(member.can_cordon, TRIMTAB_MEMBER_CAN_CORDON) |
                                              flag_if(member.cordoned, TRIMTAB_MEMBER_CORDONED),
                                     .id = lend(member.id),
                                     .machine_id = lend(member.machine_id),
                                     .node_type = lend(member.node_type),
                                     .address = lend(member.address),
                                     .idle = member.idle,
                                     .total = lend(arena, member.total),
                                     .available = lend(arena, member.available),
                                     .labels = lend(arena, member.labels),
                                     .gpu_free = member.gpus_free.data(),
                                     .gpu_count = member.gpus_free.size(),
                                     .work = lend_all(arena, member.work),
                                     .work_count = member.work.size()});
}

inline Member copy(const trimtab_member* lent) {
    const auto member = known_part(lent);
    return {.id = copy(member.id),
            .machine_id = copy(member.machine_id),
            .node_type = copy(member.node_type),
            .address = copy(member.address),
            .state = known_value(member.state, Member::State::dead, Member::State::running),
            .head = (member.flags & TRIMTAB_MEMBER_HEAD) != 0,
            .idle = member.idle,
            .total = copy(member.total),
            .available = copy(member.available),
            .labels = copy(member.labels),
            .gpus_free = {member.gpu_free, member.gpu_free + member.gpu_count},
            .holds_bundle = (member.flags & TRIMTAB_MEMBER_HOLDS_BUNDLE) != 0,
            .holds_actor = (member.flags & TRIMTAB_MEMBER_HOLDS_ACTOR) != 0,
            .can_cordon = (member.flags & TRIMTAB_MEMBER_CAN_CORDON) != 0,
            .cordoned = (member.flags & TRIMTAB_MEMBER_CORDONED) != 0,
            .work = copy_all<RunningWork>(member.work, member.work_count, copy)};
}

inline const trimtab_gang* lend(Arena& arena, const Gang& gang) {
    return arena.keep(trimtab_gang{.struct_size = TRIMTAB_GANG_SIZE,
                                   .strategy = static_cast<std::uint32_t>(gang.strategy),
                                   .id = lend(gang.id),
                                   .bundles = lend_all(arena, gang.bundles),
                                   .bundle_count = gang.bundles.size(),
                                   .placed_on = lend(arena, gang.placed_on)});
}

inline Gang copy(const trimtab_gang* lent) {
    const auto gang = known_part(lent);
    return {.id = copy(gang.id),
            .strategy = known_value(gang.strategy, Strategy::strict_spread, Strategy::pack),
            .bundles = copy_all<Demand>(gang.bundles, gang.bundle_count, copy),
            .placed_on = copy(gang.placed_on)};
}

inline const trimtab_drain_reply* lend(Arena& arena, const DrainReply& reply) {
    return arena.keep(trimtab_drain_reply{TRIMTAB_DRAIN_REPLY_SIZE, flag_if(reply.accepted, 1), lend(reply.node_id),
                                          lend(reply.message)});
}

inline DrainReply copy(const trimtab_drain_reply* lent) {
    const auto reply = known_part(lent);
    return {copy(reply.node_id), reply.accepted != 0, copy(reply.message)};
}

inline const trimtab_observation* lend(Arena& arena, const Observation& observation) {
    const bool has_tasks = observation.tasks.size() == observation.demand.size();
    return arena.keep(trimtab_observation{.struct_size = TRIMTAB_OBSERVATION_SIZE,
                                          .rival = static_cast<std::uint32_t>(observation.rival),
                                          .cluster_id = lend(observation.cluster_id),
                                          .session_name = lend(observation.session_name),
                                          .report_period = observation.report_period,
                                          .join = lend(arena, observation.join),
                                          .members = lend_all(arena, observation.members),
                                          .member_count = observation.members.size(),
                                          .demand = lend_all(arena, observation.demand),
                                          .demand_count = observation.demand.size(),
                                          .gangs = lend_all(arena, observation.gangs),
                                          .gang_count = observation.gangs.size(),
                                          .minimum = lend_all(arena, observation.minimum),
                                          .minimum_count = observation.minimum.size(),
                                          .drain_replies = lend_all(arena, observation.drain_replies),
                                          .drain_reply_count = observation.drain_replies.size(),
                                          .tasks = has_tasks ? observation.tasks.data() : nullptr});
}

inline Observation copy(const trimtab_observation* lent) {
    const auto observation = known_part(lent);
    return {.cluster_id = copy(observation.cluster_id),
            .session_name = copy(observation.session_name),
            .rival = known_value(observation.rival, Rival::present, Rival::unsure),
            .report_period = observation.report_period,
            .join = copy(observation.join),
            .members = copy_all<Member>(observation.members, observation.member_count, copy),
            .demand = copy_all<Demand>(observation.demand, observation.demand_count, copy),
            .gangs = copy_all<Gang>(observation.gangs, observation.gang_count, copy),
            .minimum = copy_all<Demand>(observation.minimum, observation.minimum_count, copy),
            .drain_replies = copy_all<DrainReply>(observation.drain_replies, observation.drain_reply_count, copy),
            .tasks = {observation.tasks,
                      observation.tasks + (observation.tasks != nullptr ? observation.demand_count : 0)}};
}

inline const trimtab_drain* lend(Arena& arena, const Drain& drain) {
    return arena.keep(trimtab_drain{TRIMTAB_DRAIN_SIZE, static_cast<std::uint32_t>(drain.reason), lend(drain.node_id),
                                    lend(drain.message), drain.deadline});
}

inline Drain copy(const trimtab_drain* lent) {
    const auto drain = known_part(lent);
    return {copy(drain.node_id), known_value(drain.reason, Drain::Reason::uncordon, Drain::Reason::if_idle),
            copy(drain.message), drain.deadline};
}

inline const trimtab_pending_host* lend(Arena& arena, const PendingHost& host) {
    return arena.keep(trimtab_pending_host{TRIMTAB_PENDING_HOST_SIZE, 0, lend(host.node_type), lend(host.machine_id),
                                           lend(host.address), lend(host.details), host.age});
}

inline PendingHost copy(const trimtab_pending_host* lent) {
    const auto host = known_part(lent);
    return {copy(host.node_type), copy(host.machine_id), copy(host.address), copy(host.details), host.age};
}

inline const trimtab_event* lend(Arena& arena, const Event& event) {
    return arena.keep(trimtab_event{TRIMTAB_EVENT_SIZE, static_cast<std::uint32_t>(event.level), lend(event.message)});
}

inline Event copy(const trimtab_event* lent) {
    const auto event = known_part(lent);
    return {known_value(event.level, Level::error, Level::error), copy(event.message)};
}

inline const trimtab_report* lend(Arena& arena, const Report& report, Seconds timeout) {
    return arena.keep(trimtab_report{.struct_size = TRIMTAB_REPORT_SIZE,
                                     .padding = 0,
                                     .timeout = timeout,
                                     .node_types = lend_all(arena, report.node_types),
                                     .node_type_count = report.node_types.size(),
                                     .max_workers = report.max_workers,
                                     .pending = lend_all(arena, report.pending),
                                     .pending_count = report.pending.size(),
                                     .failures = lend_all(arena, report.failures),
                                     .failure_count = report.failures.size(),
                                     .infeasible = lend_all(arena, report.infeasible),
                                     .infeasible_count = report.infeasible.size(),
                                     .infeasible_gangs = lend(arena, report.infeasible_gangs),
                                     .infeasible_minimum = lend_all(arena, report.infeasible_minimum),
                                     .infeasible_minimum_count = report.infeasible_minimum.size(),
                                     .events = lend_all(arena, report.events),
                                     .event_count = report.events.size(),
                                     .alarm = lend(report.alarm),
                                     .metrics_address = lend(report.metrics_address)});
}

inline Report copy(const trimtab_report* lent) {
    const auto report = known_part(lent);
    return {.node_types = copy_all<NodeType>(report.node_types, report.node_type_count, copy),
            .max_workers = report.max_workers,
            .pending = copy_all<PendingHost>(report.pending, report.pending_count, copy),
            .failures = copy_all<Failure>(report.failures, report.failure_count, copy),
            .infeasible = copy_all<Demand>(report.infeasible, report.infeasible_count, copy),
            .infeasible_gangs = copy(report.infeasible_gangs),
            .infeasible_minimum = copy_all<Demand>(report.infeasible_minimum, report.infeasible_minimum_count, copy),
            .events = copy_all<Event>(report.events, report.event_count, copy),
            .alarm = copy(report.alarm),
            .metrics_address = copy(report.metrics_address)};
}

}  // namespace trimtab::detail
