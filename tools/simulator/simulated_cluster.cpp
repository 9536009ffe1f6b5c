#include "tools/simulator/simulated_cluster.hpp"

#include <fmt/core.h>

namespace trimtab::tools {
namespace {

std::vector<Treatment> treatments_of(const Scenario& scenario) {
    std::vector<Treatment> treatments;
    std::ranges::transform(scenario.workloads, std::back_inserter(treatments), &Workload::treatment);
    return treatments;
}

}  // namespace

SimulatedCluster::SimulatedCluster(const Scenario& scenario, Placer placer, PolicyCaller own_policy, std::uint64_t seed,
                                   EventQueue& event_queue, Recorder& recorder, std::function<void()> on_news)
    : report_period_(scenario.cluster.report_period),
      random_(seed),
      event_queue_(event_queue),
      recorder_(recorder),
      on_news_(std::move(on_news)),
      placer_(std::move(placer)),
      scheduler_(scenario.cluster, treatments_of(scenario), event_queue, placer_, std::move(own_policy),
                 listener(scenario)) {
    join("head", {.id = "head", .head = true, .total = scenario.cluster.head});
}

Scheduler::Listener SimulatedCluster::listener(const Scenario& scenario) {
    const auto log = [this, &scenario](Scheduler::TaskId task, NodeNumber number, std::optional<bool> done) {
        recorder_.log_work(scenario.workloads[task.workload].name, task.number, activity_[number].machine_id, done);
    };
    return {.started = [log](Scheduler::TaskId task, NodeNumber number) { log(task, number, std::nullopt); },
            .stopped =
                [this, log](Scheduler::TaskId task, NodeNumber number, bool done) {
                    if (TypeOutcome* account = activity_[number].account) account->completed += done ? 1 : 0;
                    log(task, number, done);
                },
            .fell_idle = [this](NodeNumber number) { fell_idle(number); },
            .queue_changed =
                [this](bool opened_or_closed) {
                    if (opened_or_closed || !backlog_stands_) on_news_();
                }};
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
    keep_one_open(observation.members);
    for (const auto& [id, dead] : dead_) observation.members.push_back(dead);
    return observation;
}

void SimulatedCluster::drain(const Drain& drain) {
    on_news_();
    const NodeNumber number = placer_.find(drain.node_id);
    if (drain.reason == Drain::Reason::cordon || drain.reason == Drain::Reason::uncordon) {
        if (number != no_index) cordon(number, drain.reason == Drain::Reason::cordon);
        return;
    }
    const bool busy = number != no_index && scheduler_.running_on(number) > 0;
    const bool refused = busy && drain.reason == Drain::Reason::if_idle && !activity_[number].draining;
    drain_replies_.push_back({drain.node_id, !refused, refused ? "the node is no longer idle" : ""});
    if (refused || number == no_index) return;
    activity_[number].draining = true;
    placer_.drain(number);
    if (!busy) return leave(number);
    if (drain.reason != Drain::Reason::move) return;
    const std::int64_t before = scheduler_.tally().restarted;
    const std::string type = placer_.node(number).type;
    scheduler_.move_actors(number);
    if (const std::int64_t moved = scheduler_.tally().restarted - before; moved > 0)
        recorder_.note(Moment::Kind::move, type, moved);
}

void SimulatedCluster::cordon(NodeNumber number, bool cordoned) {
    Activity& activity = activity_[number];
    if (activity.draining || std::exchange(activity.cordoned, cordoned) == cordoned) return;
    cordoned ? placer_.drain(number) : scheduler_.resume(number);
}

/// As on Ray, a node can be cordoned only while another that is at least as large stays open.
void SimulatedCluster::keep_one_open(std::vector<Member>& members) {
    std::map<std::string_view, std::vector<const Member*>> open;  // two of each type are enough
    for (const Member& member : members) {
        if (member.cordoned || member.state != Member::State::running) continue;
        if (auto& of_type = open[member.node_type]; of_type.size() < 2) of_type.push_back(&member);
    }
    for (Member& member : members) {
        const auto stands_in = [&](const auto& type) {
            const Member* other = type.second.front() != &member ? type.second.front() : type.second.back();
            const auto has = [&](const auto& own) { return amount_of(other->total, own.first) >= own.second; };
            return other != &member && std::ranges::all_of(member.total, has);
        };
        member.can_cordon = !member.head && std::ranges::any_of(open, stands_in);
        if (!member.cordoned || member.can_cordon) continue;
        member.cordoned = false;
        open[member.node_type] = {&member};
        event_queue_.at(event_queue_.now(), [this, id = member.id] { drain({id, Drain::Reason::uncordon}); });
    }
}

void SimulatedCluster::report(const Report& report, Seconds /*timeout*/) {
    loop_expects_hosts_ = !report.pending.empty();
}

void SimulatedCluster::boot(const Machine& machine, const NodeType& type, Seconds time) {
    // Ray breaks ties by node id, and its ids are random. In order of age they would pack better than Ray does.
    Node node{
        .id = fmt::format("{:016x}", random_()), .type = type.name, .total = type.resources, .labels = type.labels};
    if (machine.leader || type.hosts == 1) {
        for (const auto& [name, amount] : type.leader_resources) node.total[name] += amount;
    }
    booting_[machine.id] = std::move(node);
    event_queue_.at(time, [this, id = machine.id] {
        auto booted = booting_.extract(id);
        if (booted.empty()) return;
        recorder_.note(Moment::Kind::join, booted.mapped().type, 1);
        join(id, std::move(booted.mapped()));
    });
}

void SimulatedCluster::halt(const std::string& machine_id) {
    if (const auto node = joined_.find(machine_id); node != joined_.end()) leave(node->second);
    booting_.erase(machine_id);
    dead_.erase(machine_id);
}

bool SimulatedCluster::settled() const {
    return (scheduler_.tally().waiting == 0 || backlog_stands_) && !loop_expects_hosts_ && booting_.empty() &&
           dead_.empty();
}

void SimulatedCluster::join(const std::string& machine_id, Node node) {
    activity_.push_back(
        {.machine_id = machine_id, .idle_since = event_queue_.now(), .account = recorder_.account(node.type)});
    node.available = node.total;
    joined_[machine_id] = scheduler_.add(std::move(node));
    on_news_();
}

void SimulatedCluster::leave(NodeNumber number) {
    const Activity& activity = activity_[number];
    if (joined_.erase(activity.machine_id) == 0) return;
    const Node& node = placer_.node(number);
    const Member dead{
        .id = node.id, .machine_id = activity.machine_id, .node_type = node.type, .state = Member::State::dead};
    if (const std::int64_t lost = scheduler_.running_on(number); lost > 0) {
        recorder_.note(Moment::Kind::lose, dead.node_type, lost);
    }
    scheduler_.remove(number);
    dead_.emplace(dead.machine_id, dead);
    on_news_();
}

void SimulatedCluster::fell_idle(NodeNumber number) {
    activity_[number].idle_since = event_queue_.now();
    // More work may start on it in this same instant.
    event_queue_.at(event_queue_.now(), [this, number] {
        if (scheduler_.running_on(number) > 0) return;
        if (activity_[number].draining) leave(number);
        on_news_();
    });
}

Member SimulatedCluster::member(NodeNumber number) {
    const Node& node = placer_.node(number);
    const Activity& activity = activity_[number];
    Member member{.id = node.id,
                  .machine_id = node.head ? "" : activity.machine_id,
                  .node_type = node.type,
                  .state = activity.draining ? Member::State::draining : Member::State::running,
                  .head = node.head,
                  .idle = scheduler_.running_on(number) > 0 ? 0 : event_queue_.now() - activity.idle_since,
                  .total = node.total,
                  .available = node.available,
                  .labels = node.labels,
                  .gpus_free = node.gpus_free,
                  .cordoned = activity.cordoned};
    scheduler_.show_running(number, member);
    return member;
}

}  // namespace trimtab::tools
