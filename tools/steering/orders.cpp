#include "tools/steering/orders.hpp"

#include <fmt/format.h>

#include "host/api/http_error.hpp"
#include "host/base/json.hpp"
#include "host/reconciling/notices.hpp"
#include "planner/kept_by.hpp"

namespace trimtab::tools {
namespace {

/// Null for the head.
const Worker* worker_named(const ControlLoop& loop, const std::string& id) {
    std::vector<const Worker*> found;
    std::vector<std::string_view> machines;
    for (const auto& [key, worker] : loop.workers()) {
        if (worker.machine_id == id || worker.node_id == id) return &worker;
        if (!worker.machine_id.starts_with(id) && !worker.node_id.starts_with(id)) continue;
        found.push_back(&worker);
        machines.push_back(worker.machine_id);
    }
    const auto is_head = [&](const Node& node) { return node.head && node.id.starts_with(id); };
    const bool head = std::ranges::any_of(loop.snapshot().nodes, is_head);
    if (found.size() + (head ? 1 : 0) > 1) {
        throw HttpError(400, fmt::format("'{}' fits {}{}; give more of the id", id, head ? "the head and " : "",
                                         some_of(machines)));
    }
    if (!head && found.empty())
        throw HttpError(404, fmt::format("no worker has the id '{}'; `trimtab nodes` lists them", id));
    return head ? nullptr : found.front();
}

std::string awaited_of(const ControlLoop& loop, const Worker& worker, bool reachable) {
    if (worker.machine_id.empty()) return "its launch has yet to end";
    if (worker.state == WorkerState::terminated) return "its provider still lists it";
    if (loop.mode() == Mode::forced_down) return "its provider has yet to terminate it";
    if (!reachable) return "the cluster cannot say whether it has work; --force does not ask";
    if (worker.state == WorkerState::terminating) return "it is about to be terminated";
    const std::vector<Node>& nodes = loop.snapshot().nodes;
    const auto node = std::ranges::find(nodes, worker.id, &Node::worker);
    if (node != nodes.end()) {
        const auto index = static_cast<std::uint32_t>(node - nodes.begin());
        std::string kept = kept_by(loop.rules(), loop.snapshot(), loop.plan(), index);
        if (kept.starts_with("it holds")) return kept;
    }
    return "its node exits once nothing runs on it and none of its objects is in use";
}

}  // namespace

std::optional<Value> act_on_worker(ControlLoop& loop, const std::string& id, WorkerAction action) {
    const Worker* worker = worker_named(loop, id);
    // A job need not know whether it runs on the head, which is never removed.
    if (worker == nullptr && action != WorkerAction::drain) return Value::table({{"machines", Value::list()}});
    if (worker == nullptr) throw HttpError(409, fmt::format("'{}' is the head, which is never removed", id));

    std::vector<Value> machines;
    for (const auto& [key, host] : loop.workers()) {
        if (&host != worker && (host.group.empty() || host.group != worker->group)) continue;
        if (action == WorkerAction::protect && host.state == WorkerState::releasing) return std::nullopt;
        if (action == WorkerAction::protect && (host.unwanted() || is_down(loop.mode())))
            throw HttpError(409, fmt::format("{} is being removed, which cannot be taken back", host.machine_id));
        if (!host.machine_id.empty()) machines.emplace_back(host.machine_id);
    }
    loop.steer(worker->id, action);
    return Value::table({{"machines", Value::list(std::move(machines))}});
}

Value steering_status(const ControlLoop& loop) {
    std::vector<Value> kept;
    std::vector<Value> draining;
    for (const auto& [key, worker] : loop.workers()) {
        if (worker.is_protected && !worker.unwanted() && !worker.machine_id.empty())
            kept.emplace_back(worker.machine_id);
        if (worker.state == WorkerState::draining) draining.emplace_back(worker.machine_id);
    }
    return Value::table({{"paused", loop.mode() == Mode::paused},
                         {"down", is_down(loop.mode())},
                         {"protected", Value::list(std::move(kept))},
                         {"draining", Value::list(std::move(draining))}});
}

Value down_progress(const ControlLoop& loop) {
    constexpr std::size_t most_named = 10;
    const Status status = loop.status();
    const bool down = is_down(loop.mode());
    std::vector<Value> waiting;
    for (const auto& [key, worker] : loop.workers()) {
        if (!down || waiting.size() == most_named) break;
        waiting.push_back(Value::table({{"machine", worker.machine_id},
                                        {"type", worker.node_type},
                                        {"reason", awaited_of(loop, worker, status.reachable)}}));
    }
    return Value::table({{"down", down},
                         {"force", loop.mode() == Mode::forced_down},
                         {"done", down && loop.has_no_worker()},
                         {"workers", static_cast<std::int64_t>(loop.workers().size())},
                         {"waiting_for", Value::list(std::move(waiting))},
                         {"alarm", status.alarm}});
}

}  // namespace trimtab::tools
