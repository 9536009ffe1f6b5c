#include "plugins/ray/raylet_watch.hpp"

#include <absl/strings/escaping.h>

#include "plugins/ray/reading.hpp"

namespace trimtab::ray {
namespace {

/// A raylet answers by asking each of its workers.
constexpr Seconds usual_interval = 10;
constexpr double most_calls_a_second = 5;
constexpr std::int64_t most_calls_in_flight = 16;
constexpr Seconds close_interval = 1;
constexpr Seconds fresh_for = 3;

bool runs_a_task(const wire::ProcessesReply::Process& process) {
    // Ray's id for nothing has every bit set.
    const bool is_actor = process.actor_id().find_first_not_of('\xff') != std::string::npos;
    return process.kind() == wire::ProcessesReply::Process::WORKER && !is_actor && process.calls_running() > 0;
}

Resources held_by(const wire::ProcessesReply::Process& process) {
    wire::Request held;
    for (const auto& holding : process.holdings()) {
        if (is_bundle_resource(holding.resource())) continue;
        wire::Quantity& quantity = *held.add_resources();
        quantity.set_name(holding.resource());
        for (const auto& device : holding.of().devices()) quantity.set_amount(quantity.amount() + device.amount());
    }
    return resources_of(held).value_or(Resources());
}

std::vector<RunningWork> tasks_in(const wire::ProcessesReply& reply) {
    std::map<std::pair<std::string, Resources>, std::int64_t> counts;
    for (const auto& process : reply.processes()) {
        if (runs_a_task(process)) ++counts[{absl::BytesToHexString(process.job_id()), held_by(process)}];
    }
    std::vector<RunningWork> tasks;
    tasks.reserve(counts.size());
    for (const auto& [alike, count] : counts) {
        tasks.push_back(
            {.kind = RunningWork::Kind::task, .name = "task", .job = alike.first, .demand = {{alike.second}, count}});
    }
    return tasks;
}

}  // namespace

void RayletWatch::take_answer(Raylet& raylet) const {
    if (raylet.call == nullptr || !raylet.call->ended) return;
    const auto answer = std::exchange(raylet.call, nullptr);
    if (!answer->reply) return;
    raylet.answered_at = host_.now();
    raylet.tasks = tasks_in(*answer->reply);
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
        if (const auto known = raylets_.find(id); known != raylets_.end()) known->second.endpoint = std::move(endpoint);
    }
}

void RayletWatch::poll(const std::vector<Member>& members, Deadline deadline) {
    const auto busy = static_cast<double>(std::ranges::count_if(members, is_busy_worker));
    interval_ = std::max(usual_interval, busy / most_calls_a_second);

    const Seconds now = host_.now();
    ++polls_;
    queue_.clear();
    for (const Member& member : members) {
        if (member.state == Member::State::dead) continue;
        Raylet& raylet = raylets_[member.id];
        raylet.seen_by = polls_;
        const bool followed = now < raylet.followed_until;
        if (!(followed || is_busy_worker(member) || member.cordoned)) continue;
        // What a draining node shows decides whether its work may be cut off.
        const bool draining = member.state == Member::State::draining;
        const bool first =
            (followed || draining) && now >= raylet.asked_at + (followed ? close_interval : usual_interval);
        raylet.due_at = first ? -HUGE_VAL : std::max(raylet.asked_at + interval_, 0.0);
        queue_.push_back(&raylet);
    }
    const auto lacks_endpoint = [](const Raylet* raylet) { return !raylet->endpoint; };
    if (std::ranges::any_of(queue_, lacks_endpoint))
        endpoint_throttle_.when_due(host_, [&] { find_endpoints(deadline); });
    std::erase_if(queue_, lacks_endpoint);
    std::ranges::stable_sort(queue_, {},
                             [](const Raylet* raylet) { return std::pair(raylet->due_at, raylet->asked_at); });

    std::erase_if(in_flight_, [&](const Raylet* raylet) { return raylet->seen_by != polls_; });
    std::erase_if(raylets_, [&](const auto& known) { return known.second.seen_by != polls_; });
    advance();
}

void RayletWatch::advance() {
    for (Raylet* raylet : in_flight_) take_answer(*raylet);
    std::erase_if(in_flight_, [](const Raylet* raylet) { return raylet->call == nullptr; });
    const Seconds now = host_.now();
    // Twice the usual rate lets new nodes catch up.
    const double earned = 2 * most_calls_a_second * (now - std::exchange(advanced_at_, now));
    allowance_ = std::min<double>(allowance_ + earned, most_calls_in_flight);
    while (!queue_.empty() && queue_.front()->due_at <= now && std::ssize(in_flight_) < most_calls_in_flight) {
        Raylet& raylet = *queue_.front();
        if (raylet.due_at != -HUGE_VAL) {
            if (allowance_ < 1) return;
            --allowance_;
        }
        queue_.pop_front();
        queue_.push_back(&raylet);
        raylet.due_at = now + interval_;
        if (raylet.call != nullptr) continue;
        raylet.call = gcs_.list_processes(*raylet.endpoint);
        raylet.asked_at = now;
        in_flight_.push_back(&raylet);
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

const NodeProcesses* RayletWatch::recent_processes(const std::string& node_id) const {
    return answer_within(node_id, 3 * usual_interval);
}

const NodeProcesses* RayletWatch::fresh_processes(const std::string& node_id) const {
    return answer_within(node_id, fresh_for);
}

std::span<const RunningWork> RayletWatch::tasks(const std::string& node_id) const {
    if (processes(node_id) == nullptr) return {};
    return raylets_.at(node_id).tasks;
}

const Endpoint* RayletWatch::endpoint(const std::string& node_id) const {
    const auto found = raylets_.find(node_id);
    if (found == raylets_.end()) return nullptr;
    const std::optional<Endpoint>& known = found->second.endpoint;
    return known ? &*known : nullptr;
}

}  // namespace trimtab::ray
