#include "tools/shadow/work_mirror.hpp"

namespace trimtab::tools {
namespace {

constexpr Seconds request_memory = 3600;
constexpr std::size_t most_known_requests = 1000;

/// How many times `need` goes into `room`.
std::int64_t quotient(const Resources& room, const Resources& need) {
    std::int64_t times = max_count;
    for (const auto& [name, amount] : need) {
        if (!is_implicit(name)) times = std::min(times, amount_of(room, name) / amount);
    }
    return std::max<std::int64_t>(times, 0);
}

void subtract(Resources& from, const Resources& need, std::int64_t times) {
    for (const auto& [name, amount] : need) {
        if (times != 0 && !is_implicit(name)) from[name] -= amount * times;
    }
}

bool allows(const Request& request, const Labels& labels) {
    return request.selectors.empty() ||
           std::ranges::any_of(request.selectors, [&](const Selector& selector) { return selects(selector, labels); });
}

std::int64_t room_for(const ShadowHost& host, const Request& request) {
    if (host.node.state != Member::State::running) return 0;
    const std::int64_t room = quotient(host.node.available, request.resources);
    return room > 0 && allows(request, host.node.labels) ? room : 0;
}

/// Returns how many it took.
std::int64_t take(ShadowHost& host, const Request& request, std::int64_t count) {
    const std::int64_t taken = count > 0 ? std::min(count, room_for(host, request)) : 0;
    subtract(host.node.available, request.resources, taken);
    host.has_work |= taken > 0;
    return taken;
}

/// The most of each resource that a node of the type is bought for, or for an unknown type, that any node is.
Resources ceiling_of(const std::string& type_name, const Rules& rules) {
    const NodeType* own = rules.find_type(type_name);
    Resources ceiling;
    for (const NodeType& type : rules.node_types) {
        if (own != nullptr && own != &type) continue;
        for (const Resources* declared : {&type.resources, &type.leader_resources}) {
            for (const auto& [name, amount] : *declared) ceiling[name] = std::max(ceiling[name], amount);
        }
    }
    // Objects fill it, and no request asks for it.
    ceiling.erase("object_store_memory");
    return ceiling;
}

Resources usage_of(const Member& real, Resources ceiling) {
    for (auto& [name, most] : ceiling) {
        most = std::min(most, amount_of(real.total, name) - amount_of(real.available, name));
    }
    return ceiling;
}

}  // namespace

bool WorkMirror::update(const std::vector<Member>& workers, Observation& observation, const Rules& rules, Seconds now) {
    note_waiting(observation, now);
    std::map<std::string, Resources> ceilings;
    std::map<std::string, Load> present;
    for (const Member& real : workers) {
        const auto [ceiling, first] = ceilings.try_emplace(real.node_type);
        if (first) ceiling->second = ceiling_of(real.node_type, rules);
        match_usage(real, usage_of(real, ceiling->second), present[real.id] = std::move(loads_[real.id]), now);
    }
    loads_ = std::move(present);

    restore_placements();
    for (const Member& real : workers) place_running(real, loads_[real.id], now);
    for (auto& [number, host] : fleet_.hosts()) host.has_run |= host.has_work;
    place_waiting(observation, now);

    // None of it counts as tasks: were it held back, the shadow would save on work that the real nodes got done.
    bool all_placed = true;
    for (const auto& [id, load] : loads_) {
        for (const TaskGroup& tasks : load.groups) {
            if (tasks.host != 0) continue;
            observation.demand.push_back({tasks.request, tasks.count});
            observation.tasks.push_back(0);
            all_placed = false;
        }
    }
    return all_placed;
}

void WorkMirror::note_waiting(const Observation& observation, Seconds now) {
    std::erase_if(known_, [&](const auto& seen) { return now - seen.second > request_memory; });
    const auto note = [&](const Demand& row) {
        if (known_.size() < most_known_requests || known_.contains(row.request)) known_[row.request] = now;
    };
    std::ranges::for_each(observation.demand, note);
    for (const Gang& gang : observation.gangs) std::ranges::for_each(gang.bundles, note);
}

/// Ends and starts task groups until they add up to what is `used`.
void WorkMirror::match_usage(const Member& real, Resources used, Load& load, Seconds now) {
    // The task groups that still fit the usage stay, the oldest first, and leave the part that is new.
    for (TaskGroup& tasks : load.groups) {
        tasks.count = std::min(tasks.count, quotient(used, tasks.request.resources));
        subtract(used, tasks.request.resources, tasks.count);
    }
    std::erase_if(load.groups, [](const TaskGroup& tasks) { return tasks.count == 0; });

    const auto nothing = [](const auto& item) { return item.second <= 0; };
    for (std::erase_if(used, nothing); !used.empty(); std::erase_if(used, nothing)) {
        // Small requests could explain any usage, so the most specific goes first. What none explains stays whole.
        const auto specificity = [&](const Request& request) {
            return std::tuple(request.resources.size(), -quotient(used, request.resources), request.selectors.size());
        };
        const Request* best = nullptr;
        for (const auto& [request, seen] : known_) {
            const std::int64_t times = quotient(used, request.resources);
            if (times == 0 || times == max_count || !allows(request, real.labels)) continue;
            if (best == nullptr || specificity(request) > specificity(*best)) best = &request;
        }
        const Demand started = best != nullptr ? Demand{*best, quotient(used, best->resources)} : Demand{{used}};
        load.groups.push_back({started});
        starts_.push_back({started, now});
        if (best == nullptr) return;
        subtract(used, best->resources, started.count);
    }
}

void WorkMirror::restore_placements() {
    for (auto& [number, host] : fleet_.hosts()) {
        host.node.available = host.node.total;
        host.has_work = false;
        if (!loads_.contains(host.mirror_of)) host.mirror_of.clear();
    }
    for (auto& [id, load] : loads_) {
        for (TaskGroup& tasks : load.groups) {
            ShadowHost* host = fleet_.find(tasks.host);
            if (host == nullptr) {
                tasks.host = 0;
                continue;
            }
            subtract(host->node.available, tasks.request.resources, tasks.count);
            host->has_work = true;
        }
    }
}

/// The first free host with room, and if there is one, of the real node's type.
void WorkMirror::find_mirror(const Member& real, const Request& request, Load& load) {
    ShadowHost* chosen = nullptr;
    for (auto& [number, host] : fleet_.hosts()) {
        const bool same_type = host.node.node_type == real.node_type;
        if (!host.mirror_of.empty() || (chosen != nullptr && !same_type) || room_for(host, request) == 0) continue;
        chosen = &host;
        load.host = number;
        if (same_type) break;
    }
    if (chosen != nullptr) chosen->mirror_of = real.id;
}

void WorkMirror::place_running(const Member& real, Load& load, Seconds now) {
    std::vector<TaskGroup> placed;
    for (TaskGroup& tasks : load.groups) {
        if (tasks.host != 0) continue;
        const auto offer = [&](HostNumber number, ShadowHost& host) {
            const std::int64_t taken = take(host, tasks.request, tasks.count);
            if (taken > 0) placed.push_back({{tasks.request, taken}, number});
            tasks.count -= taken;
        };
        if (fleet_.find(load.host) == nullptr) find_mirror(real, tasks.request, load);
        if (ShadowHost* own = fleet_.find(load.host)) offer(load.host, *own);
        for (auto& [number, host] : fleet_.hosts()) {
            if (tasks.count == 0) break;
            offer(number, host);
        }
    }
    std::ranges::move(placed, std::back_inserter(load.groups));
    std::erase_if(load.groups, [](const TaskGroup& tasks) { return tasks.count == 0; });
    // A node is also kept by what shows as no usage: brief tasks, actors that ask for nothing, stored objects.
    if (ShadowHost* own = fleet_.find(load.host)) own->busy_at = std::max(own->busy_at, now - real.idle);
}

void WorkMirror::place_waiting(Observation& observation, Seconds now) {
    while (!starts_.empty() && now - starts_.front().at > 2 * observation.report_period) starts_.pop_front();
    std::map<Request, std::int64_t> just_started;
    for (const Start& start : starts_) just_started[start.request] += start.count;
    const auto has_started = [&](const Demand& bundle) { return just_started.contains(bundle.request); };

    std::erase_if(observation.gangs,
                  [&](const Gang& gang) { return std::ranges::any_of(gang.bundles, has_started) || place_gang(gang); });
    std::vector<Demand> demand = std::exchange(observation.demand, {});
    std::vector<std::int64_t> tasks = std::exchange(observation.tasks, {});
    tasks.resize(demand.size());
    for (std::size_t index = 0; index < demand.size(); ++index) {
        Demand& row = demand[index];
        const std::int64_t actors = row.count - tasks[index];
        row.count -= std::min(row.count, just_started[row.request]);
        for (auto& [number, host] : fleet_.hosts()) row.count -= take(host, row.request, row.count);
        if (row.count == 0) continue;
        observation.tasks.push_back(std::max<std::int64_t>(row.count - actors, 0));
        observation.demand.push_back(std::move(row));
    }
}

/// All of it or none.
bool WorkMirror::place_gang(const Gang& gang) {
    const bool strict_spread = gang.strategy == Strategy::strict_spread;
    std::vector<Demand> left = gang.bundles;
    const auto done = [&] { return std::ranges::all_of(left, [](const Demand& bundle) { return bundle.count == 0; }); };
    ShadowFleet::Hosts changed;
    for (const auto& [number, host] : fleet_.hosts()) {
        if (done()) break;
        if (gang.strategy == Strategy::strict_pack) {
            left = gang.bundles;
            changed.clear();
        }
        for (Demand& bundle : left) {
            if (bundle.count == 0 || room_for(host, bundle.request) == 0) continue;
            ShadowHost& copy = changed.try_emplace(number, host).first->second;
            bundle.count -= take(copy, bundle.request, strict_spread ? 1 : bundle.count);
            if (strict_spread) break;
        }
    }
    if (!done()) return false;
    for (auto& [number, host] : changed) fleet_.hosts()[number] = std::move(host);
    return true;
}

}  // namespace trimtab::tools
