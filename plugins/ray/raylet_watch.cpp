#include "plugins/ray/raylet_watch.hpp"

#include <absl/strings/escaping.h>

#include "plugins/ray/reading.hpp"

namespace trimtab::ray {
namespace {

/// A raylet answers by asking each of its workers.
constexpr Seconds usual_interval = 10;
constexpr double most_calls_a_second = 20;
constexpr std::int64_t most_calls_in_flight = 16;
constexpr Seconds close_interval = 1;
constexpr Seconds fresh_for = 3;

}  // namespace

void RayletWatch::take_answer(Raylet& raylet) const {
    if (raylet.call == nullptr || !raylet.call->ended) return;
    const auto answer = std::exchange(raylet.call, nullptr);
    if (!answer->reply) return;
    raylet.answered_at = host_.now();
    raylet.processes.clear();
    for (const auto& process : answer->reply->processes()) {
        raylet.processes[absl::BytesToHexString(process.worker_id())] = {
            .job = absl::BytesToHexString(process.job_id()),
            .driver = process.kind() == wire::ProcessesReply::Process::DRIVER,
            .owns_objects = process.owned_objects() > 0,
            .owns_actors = process.owned_actors() > 0,
            .finished_calls = process.calls_begun() - process.calls_running()};
    }
}

void RayletWatch::find_endpoints(Deadline deadline) {
    for (auto& [id, endpoint] : gcs_.raylets(deadline).value_or(std::map<std::string, Endpoint>())) {
        raylets_[id].endpoint = std::move(endpoint);
    }
}

void RayletWatch::poll(const std::vector<Member>& members, Deadline deadline) {
    std::erase_if(raylets_, [&](const auto& known) {
        const Member* member = member_with(known.first, members);
        return member == nullptr || member->state == Member::State::dead;
    });
    const auto busy = static_cast<double>(std::ranges::count_if(members, is_busy_worker));
    interval_ = std::max(usual_interval, busy / most_calls_a_second);

    const Seconds now = host_.now();
    std::vector<Raylet*> due;
    std::int64_t in_flight = 0;
    bool lacks_endpoint = false;
    for (const Member& member : members) {
        if (member.state == Member::State::dead) continue;
        Raylet& raylet = raylets_[member.id];
        take_answer(raylet);
        in_flight += raylet.call != nullptr ? 1 : 0;
        const bool followed = now < raylet.followed_until;
        if (raylet.call != nullptr || !(followed || is_busy_worker(member) || member.cordoned)) continue;
        lacks_endpoint |= !raylet.endpoint;
        if (now >= raylet.asked_at + (followed ? close_interval : interval_)) due.push_back(&raylet);
    }
    if (lacks_endpoint) endpoint_throttle_.when_due(host_, [&] { find_endpoints(deadline); });

    std::ranges::sort(due, {},
                      [&](const Raylet* raylet) { return std::pair(now >= raylet->followed_until, raylet->asked_at); });
    for (Raylet* raylet : due) {
        if (!raylet->endpoint || ++in_flight > most_calls_in_flight) continue;
        raylet->call = gcs_.list_processes(*raylet->endpoint);
        raylet->asked_at = now;
    }
}

void RayletWatch::follow_closely(const std::string& node_id) {
    raylets_[node_id].followed_until = host_.now() + fresh_for;
}

const NodeProcesses* RayletWatch::answer_within(const std::string& node_id, Seconds age) const {
    const auto found = raylets_.find(node_id);
    return found != raylets_.end() && host_.now() <= found->second.answered_at + age ? &found->second.processes
                                                                                     : nullptr;
}

const NodeProcesses* RayletWatch::processes(const std::string& node_id) const {
    return answer_within(node_id, 3 * interval_);
}

const NodeProcesses* RayletWatch::fresh_processes(const std::string& node_id) const {
    return answer_within(node_id, fresh_for);
}

const Endpoint* RayletWatch::endpoint(const std::string& node_id) const {
    const auto found = raylets_.find(node_id);
    if (found == raylets_.end()) return nullptr;
    const std::optional<Endpoint>& known = found->second.endpoint;
    return known ? &*known : nullptr;
}

}  // namespace trimtab::ray
