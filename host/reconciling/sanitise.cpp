#include "host/reconciling/sanitise.hpp"

#include <fmt/format.h>

#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include "host/model/describe.hpp"

namespace trimtab::host {
namespace {

constexpr Seconds longest_report_period = 60;

/// Returns whether it had to.
template <class Number>
bool clamp(Number& value, Number low, Number high) {
    if (value >= low && value <= high) return false;
    value = value > high ? high : low;
    return true;
}

bool clamp_total(Resources& total) {
    bool clamped = false;
    for (auto& [name, amount] : total) {
        clamped |= clamp<Amount>(amount, 0, std::string_view(name) == "GPU" ? max_gpus_per_node : max_amount);
    }
    return clamped;
}

bool clamp_available(Member& member) {
    bool clamped = false;
    for (auto free = member.available.begin(); free != member.available.end();) {
        const auto total = member.total.find(free->first);
        const bool listed = total != member.total.end();
        const bool implicit = !listed && is_implicit(free->first);
        clamped |= clamp<Amount>(free->second, 0, listed ? total->second : implicit ? one : 0);
        free = listed || implicit ? std::next(free) : member.available.erase(free);
    }
    return clamped;
}

bool clamp_devices(Member& member) {
    if (member.gpus_free.empty()) return false;
    if (std::ssize(member.gpus_free) != amount_of(member.total, "GPU") / one) {
        member.gpus_free.clear();
        return true;
    }
    bool clamped = false;
    for (Amount& free : member.gpus_free) clamped |= clamp<Amount>(free, 0, one);
    return clamped;
}

void sanitise_members(std::vector<Member>& members, Notices& notices) {
    std::unordered_map<std::string_view, const Member*> by_id;
    by_id.reserve(members.size());
    for (Member& member : members) {
        if (member.state == Member::State::dead) continue;
        if (member.id.empty() || by_id.contains(member.id)) {
            notices.bad_record(fmt::format("The cluster shows a node with an empty or repeated id '{}' (machine '{}').",
                                           member.id, member.machine_id));
            const bool repeat = !member.id.empty() && by_id[member.id]->machine_id == member.machine_id;
            // Leaving it out would make a machine that may be busy look abandoned.
            member.id = "unnamed:" + member.machine_id;
            member.idle = 0;
            if (repeat || member.machine_id.empty() || by_id.contains(member.id)) {
                member = {.state = Member::State::dead};
                continue;
            }
        }
        by_id.emplace(member.id, &member);
        bool clamped = clamp_total(member.total);
        clamped |= clamp_available(member);
        clamped |= clamp_devices(member);
        clamped |= clamp<Seconds>(member.idle, 0, HUGE_VAL);
        if (clamped) notices.bad_record(fmt::format("Node {} reports amounts out of range; clamped.", member.id));
    }
}

/// Returns whether the row can be planned for.
bool sanitise_row(Demand& row, Notices& notices) {
    Resources& resources = row.request.resources;
    if (row.count < 0 || std::ranges::any_of(resources, [](const auto& need) { return need.second < 0; })) {
        notices.bad_record(fmt::format("Ignoring demand for {}: a negative amount or count.", describe(row.request)));
        return false;
    }
    std::erase_if(resources, [](const auto& need) { return need.second == 0; });
    bool clamped = clamp<std::int64_t>(row.count, 0, max_count);
    for (auto& [name, amount] : resources) clamped |= clamp<Amount>(amount, 0, max_amount);
    if (clamped) notices.bad_record(fmt::format("Demand for {} is too large; clamped.", describe(row.request)));
    return true;
}

/// `tasks` ends up in step with the rows.
void sanitise_rows(std::vector<Demand>& rows, std::vector<std::int64_t>& tasks, Notices& notices) {
    tasks.resize(rows.size());
    std::vector<Demand> kept;
    kept.reserve(rows.size());
    std::map<std::reference_wrapper<const Request>, std::size_t, std::less<Request>> by_request;
    for (std::size_t index = 0; index < rows.size(); ++index) {
        Demand& row = rows[index];
        if (!sanitise_row(row, notices) || row.count == 0) continue;
        const std::int64_t own_tasks = std::clamp<std::int64_t>(tasks[index], 0, row.count);
        if (const auto same = by_request.find(row.request); same != by_request.end()) {
            kept[same->second].count = std::min(kept[same->second].count + row.count, max_count);
            tasks[same->second] = std::min(tasks[same->second] + own_tasks, max_count);
        } else {
            tasks[kept.size()] = own_tasks;
            kept.push_back(std::move(row));
            by_request.emplace(kept.back().request, kept.size() - 1);
        }
    }
    rows = std::move(kept);
    tasks.resize(rows.size());
}

/// A row that makes no sense still stands for something that would be lost with its node.
void sanitise_work(RunningWork& work, Notices& notices) {
    if (!sanitise_row(work.demand, notices)) work = {.name = work.name};
    work.inferred = false;
    clamp<Seconds>(work.age, 0, max_count);
}

void sanitise_gangs(std::vector<Gang>& gangs, Notices& notices) {
    std::vector<Gang> kept;
    std::unordered_set<std::string> ids;
    for (Gang& gang : gangs) {
        if (!gang.id.empty() && !ids.insert(gang.id).second) {
            notices.bad_record(fmt::format("The cluster shows gang {} twice.", gang.id));
            continue;
        }
        bool sound = true;
        for (Demand& bundle : gang.bundles) sound &= sanitise_row(bundle, notices);
        std::erase_if(gang.bundles, [](const Demand& bundle) { return bundle.count == 0; });
        if (sound && !gang.bundles.empty()) kept.push_back(std::move(gang));
    }
    gangs = std::move(kept);
}

bool clamp_type(NodeType& type) {
    bool clamped = clamp_total(type.resources);
    clamped |= clamp_total(type.leader_resources);
    clamped |= clamp<std::int64_t>(type.max_workers, 0, unlimited);
    clamped |= clamp<std::int64_t>(type.min_workers, 0, std::min(type.max_workers, max_count));
    for (std::optional<double>* value : {&type.price, &type.idle_timeout}) {
        if (!*value || (**value >= 0 && (value != &type.price || std::isfinite(**value)))) continue;
        value->reset();
        clamped = true;
    }
    return clamped;
}

}  // namespace

void sanitise(Observation& observation, Notices& notices) {
    if (clamp<Seconds>(observation.report_period, 0, longest_report_period)) {
        notices.bad_record("The cluster's report period is out of range; clamped.");
    }
    sanitise_members(observation.members, notices);
    for (Member& member : observation.members) {
        for (RunningWork& work : member.work) sanitise_work(work, notices);
    }
    sanitise_rows(observation.demand, observation.tasks, notices);
    std::vector<std::int64_t> no_tasks;
    sanitise_rows(observation.minimum, no_tasks, notices);
    sanitise_gangs(observation.gangs, notices);
}

void sanitise(Result& result, std::string_view provider, Notices& notices) {
    if (clamp<std::int64_t>(result.promised, 0, max_count)) {
        notices.bad_record(fmt::format("Provider {} promised an impossible number of hosts.", provider));
    }
    std::unordered_set<std::string> ids;
    std::erase_if(result.machines, [&](const Machine& machine) {
        if (!machine.id.empty() && ids.insert(machine.id).second) return false;
        notices.bad_record(
            fmt::format("Provider {} shows a machine with an empty or repeated id '{}'.", provider, machine.id));
        return true;
    });
}

void sanitise(std::vector<NodeType>& node_types, Notices& notices) {
    std::unordered_set<std::string> names;
    std::erase_if(node_types, [&](const NodeType& type) {
        const bool sound = !type.name.empty() && type.hosts >= 1 && type.hosts <= max_hosts_per_slice;
        if (sound && names.insert(type.name).second) return false;
        notices.bad_record(fmt::format("Ignoring node type '{}' of provider {}: {}.", type.name, type.provider,
                                       sound ? "its name is taken" : "no name, or an impossible number of hosts"));
        return true;
    });
    for (NodeType& type : node_types) {
        if (clamp_type(type)) notices.bad_record(fmt::format("Node type {} has values out of range.", type.name));
    }
}

}  // namespace trimtab::host
