#include "tools/simulator/simulated_cluster.hpp"

namespace trimtab::tools {

SimulatedCluster::SimulatedCluster(const ClusterModel& model, Placer placer, EventQueue& event_queue,
                                   Recorder& recorder, std::function<void()> on_news)
    : report_period_(model.report_period),
      event_queue_(event_queue),
      recorder_(recorder),
      on_news_(std::move(on_news)),
      placer_(std::move(placer)),
      scheduler_(model, event_queue, placer_,
                 {.completed =
                      [this](NodeNumber number) {
                          if (TypeOutcome* account = activity_[number].account) ++account->completed;
                      },
                  .fell_idle = [this](NodeNumber number) { fell_idle(number); },
                  .queue_changed =
                      [this](bool opened_or_closed) {
                          if (opened_or_closed || !backlog_stands_) on_news_();
                      }}) {
    join({.id = "head", .head = true, .total = model.head});
}

Observation SimulatedCluster::observe(Seconds /*timeout*/) {
    Observation observation{.cluster_id = "sim",
                            .session_name = "sim",
                            .report_period = report_period_,
                            .join = {.address = "sim"},
                            .drain_replies = std::exchange(drain_replies_, {})};
    scheduler_.show_waiting(observation);
    const std::vector<NodeNumber> numbers = placer_.numbers();
    observation.members.reserve(numbers.size() + dead_.size());
    for (const NodeNumber number : numbers) observation.members.push_back(member(number));
    for (const auto& [id, dead] : dead_) observation.members.push_back(dead);
    return observation;
}

void SimulatedCluster::drain(const Drain& drain) {
    on_news_();
    const NodeNumber number = placer_.find(drain.node_id);
    const bool busy = number != no_index && scheduler_.running_on(number) > 0;
    const bool refused = busy && drain.reason == Drain::Reason::if_idle && !activity_[number].draining;
    drain_replies_.push_back({drain.node_id, !refused, refused ? "the node is no longer idle" : ""});
    if (refused || number == no_index) return;
    activity_[number].draining = true;
    placer_.drain(number);
    if (!busy) leave(number);
}

void SimulatedCluster::report(const Report& report, Seconds /*timeout*/) {
    loop_expects_hosts_ = !report.pending.empty();
}

void SimulatedCluster::boot(const Machine& machine, const NodeType& type, Seconds time) {
    Node node{.id = machine.id, .type = type.name, .total = type.resources, .labels = type.labels};
    if (machine.leader || type.hosts == 1) {
        for (const auto& [name, amount] : type.leader_resources) node.total[name] += amount;
    }
    booting_[machine.id] = std::move(node);
    event_queue_.at(time, [this, id = machine.id] {
        auto booted = booting_.extract(id);
        if (booted.empty()) return;
        recorder_.note(Moment::Kind::join, booted.mapped().type, 1);
        join(std::move(booted.mapped()));
    });
}

void SimulatedCluster::halt(const std::string& machine_id) {
    if (const NodeNumber number = placer_.find(machine_id); number != no_index) leave(number);
    booting_.erase(machine_id);
    dead_.erase(machine_id);
}

bool SimulatedCluster::settled() const {
    return (scheduler_.tally().waiting == 0 || backlog_stands_) && !loop_expects_hosts_ && booting_.empty() &&
           dead_.empty();
}

void SimulatedCluster::join(Node node) {
    activity_.push_back({.idle_since = event_queue_.now(), .account = recorder_.account(node.type)});
    node.available = node.total;
    scheduler_.add(std::move(node));
    on_news_();
}

void SimulatedCluster::leave(NodeNumber number) {
    Member dead = member(number);
    dead.state = Member::State::dead;
    if (const std::int64_t lost = scheduler_.running_on(number); lost > 0) {
        recorder_.note(Moment::Kind::lose, dead.node_type, lost);
    }
    scheduler_.remove(number);
    dead_.emplace(dead.id, dead);
    on_news_();
}

void SimulatedCluster::fell_idle(NodeNumber number) {
    Activity& activity = activity_[number];
    activity.idle_since = event_queue_.now();
    if (activity.draining) leave(number);
    // More work may start on it in this same instant.
    event_queue_.at(event_queue_.now(), [this, number] {
        if (scheduler_.running_on(number) == 0) on_news_();
    });
}

Member SimulatedCluster::member(NodeNumber number) {
    const Node& node = placer_.node(number);
    const Activity& activity = activity_[number];
    return {.id = node.id,
            .machine_id = node.head ? "" : node.id,
            .node_type = node.type,
            .state = activity.draining ? Member::State::draining : Member::State::running,
            .head = node.head,
            .idle = scheduler_.running_on(number) > 0 ? 0 : event_queue_.now() - activity.idle_since,
            .total = node.total,
            .available = node.available,
            .labels = node.labels,
            .gpus_free = node.gpus_free};
}

}  // namespace trimtab::tools
