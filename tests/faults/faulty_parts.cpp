#include "tests/faults/faulty_parts.hpp"

#include <fmt/format.h>

namespace trimtab::test {
namespace {

using enum Fault;
using Kind = Operation::Kind;

constexpr const char* other_head = "elsewhere:1";

std::string address_of(const std::string& machine_id) {
    return "address-of-" + machine_id;
}

Result failure(FailureKind kind) {
    return {.outcome = Outcome::failed, .failure = Failure{kind, "the cloud says no"}};
}

std::string to_text(const Operation& call) {
    if (call.kind == Kind::list) return "list";
    if (call.kind == Kind::terminate) return fmt::format("terminate {}", fmt::join(call.machine_ids, " "));
    return fmt::format("launch {} {} with key {}", call.count, call.node_type.name, call.launch_key);
}

std::string to_text(const Result& result) {
    std::string text = result.outcome == Outcome::unknown ? "unknown" : "done";
    if (result.failure) text = name_of(result.failure->kind);
    for (const Machine& machine : result.machines) text += " " + machine.id;
    return result.promised > 0 ? fmt::format("{}, {} promised", text, result.promised) : text;
}

std::string_view to_text(Drain::Reason reason) {
    switch (reason) {
        case Drain::Reason::if_idle: return "drain if idle";
        case Drain::Reason::when_done: return "drain when done";
        case Drain::Reason::move: return "move";
        case Drain::Reason::cordon: return "cordon";
        case Drain::Reason::uncordon: break;
    }
    return "uncordon";
}

}  // namespace

FaultyProvider::FaultyProvider(Environment& environment, FakeCloud& cloud)
    : environment_(environment),
      injector_(environment.injector),
      cloud_(cloud),
      only_promises_(injector_.chance(0.25)),
      gives_addresses_(injector_.chance(0.6)),
      lists_head_(injector_.chance(0.3)) {
    const host::ReconcilerSettings& settings = environment.rig.settings;
    most_lag_ = injector_.one_of({0.0, 0.0, settings.list_settle, settings.list_settle, settings.unlisted_timeout});
    cloud.traits.consistent_list = most_lag_ == 0;
}

std::string FaultyProvider::describe() const {
    return fmt::format("lists lag by up to {} s, launches {} machines", most_lag_, only_promises_ ? "promise" : "name");
}

void FaultyProvider::submit(const Operation& operation) {
    if (injector_.traced()) injector_.trace(to_text(operation));
    if (operation.kind != Kind::list) ++environment_.side_effects;
    for (const std::string& id : operation.machine_ids) environment_.checker.asked_to_terminate(id);
    const bool throttled = injector_.injects(call_throttled);
    if (operation.kind == Kind::launch) environment_.checker.attempted(operation, throttled);
    std::optional<Result> result = throttled ? failure(FailureKind::throttled) : answer(operation);
    if (!result) return;
    result->id = operation.id;
    if (injector_.traced()) injector_.trace("  -> " + to_text(*result));
    const auto later = [&] { return environment_.rig.now + static_cast<Seconds>(injector_.between(2, 12)); };
    if (injector_.injects(reply_repeated)) replies_.emplace(later(), *result);
    replies_.emplace(!throttled && injector_.injects(reply_late) ? later() : environment_.rig.now, std::move(*result));
}

std::optional<Result> FaultyProvider::answer(const Operation& operation) {
    if (injector_.injects(request_lost)) return std::nullopt;
    Result result;
    if (operation.kind == Kind::list) {
        result = list(operation);
    } else {
        const bool launches = operation.kind == Kind::launch;
        injector_.may_crash(launches ? crash_before_launch : crash_before_termination);
        result = launches ? launch(operation) : terminate(operation);
        injector_.may_crash(launches ? crash_after_launch : crash_after_termination);
    }
    if (injector_.injects(reply_lost)) return std::nullopt;
    return injector_.injects(reply_unknown) ? Result{.outcome = Outcome::unknown} : result;
}

std::vector<Result> FaultyProvider::poll() {
    std::vector<Result> results;
    while (!replies_.empty() && replies_.begin()->first <= environment_.rig.now) {
        results.push_back(std::move(replies_.extract(replies_.begin()).mapped()));
    }
    return results;
}

Result FaultyProvider::list(const Operation& operation) {
    if (injector_.injects(list_failed)) return failure(FailureKind::other);
    cloud_.list_lag = most_lag_ > 0 && injector_.injects(list_stale) ? most_lag_ : 0;
    Result result = cloud_.perform(operation);
    const Seconds as_of = environment_.rig.now - cloud_.list_lag;
    for (const auto& [ended, vm] : destroyed_) {
        if (vm.born <= as_of && as_of < ended) result.machines.push_back(vm);
    }
    if (!result.machines.empty()) {
        const auto left_out = result.machines.begin() + injector_.between(0, std::ssize(result.machines) - 1);
        // Nothing can make up for a list that leaves out a machine of which there is no other record.
        if (injector_.chance(0.5) && journal_knows(left_out->id) && injector_.injects(list_partial)) {
            environment_.checker.exempt(left_out->id);
            result.machines.erase(left_out);
        }
    }
    for (Machine& machine : result.machines) {
        if (only_promises_) machine.launch_key.clear();
        if (gives_addresses_) machine.address = address_of(machine.id);
    }
    if (lists_head_) result.machines.push_back({.id = "head-vm", .head = true});
    return result;
}

bool FaultyProvider::journal_knows(const std::string& machine_id) {
    return std::ranges::any_of(environment_.rig.journal.load().workers,
                               [&](const auto& numbered) { return numbered.second.machine_id == machine_id; });
}

Result FaultyProvider::launch(Operation operation) {
    const auto refusal = [&] {
        return failure(
            injector_.one_of({FailureKind::capacity, FailureKind::quota, FailureKind::auth, FailureKind::other}));
    };
    if (injector_.injects(launch_refused)) return refusal();
    if (const auto known = granted_.find(operation.launch_key); known != granted_.end()) return known->second;
    if (only_promises_ && injector_.injects(promise_broken)) {
        return granted_[operation.launch_key] = {.promised = operation.count};
    }

    const bool cut_short = operation.count > operation.node_type.hosts && injector_.injects(launch_cut_short);
    if (cut_short) operation.count -= operation.node_type.hosts;
    Result result = cloud_.perform(operation);
    const std::vector<Machine> machines = result.machines;
    if (injector_.traced()) injector_.trace("  made: " + to_text(result));
    environment_.checker.made(cloud_, operation, machines);
    for (const Machine& machine : machines) {
        const bool misled = operation.join.address != environment_.rig.cluster.state.join.address;
        if (misled) environment_.checker.unverifiable(machine.id);
        if (misled || injector_.injects(machine_never_joins)) environment_.rig.joined.insert(machine.id);
    }
    if (cut_short) result.failure = Failure{FailureKind::capacity, "sold out"};
    if (only_promises_) result.promised = std::ssize(std::exchange(result.machines, {}));
    granted_[operation.launch_key] = result;
    if (!injector_.injects(failed_launch_made_machines)) return result;

    for (const Machine& machine : machines) environment_.checker.exempt(machine.id);
    if (most_lag_ > environment_.rig.settings.list_settle) environment_.checker.assumption_broken();
    return refusal();
}

Result FaultyProvider::terminate(const Operation& operation) {
    const bool fails = injector_.injects(termination_failed);
    const bool ignored = !fails && injector_.injects(termination_ignored);
    for (const std::string& id : operation.machine_ids) {
        if (ignored) environment_.checker.reported_terminated(id);
        if (!ignored && (!fails || injector_.chance(0.2))) destroy(id);
    }
    return fails ? failure(FailureKind::other) : Result{};
}

void FaultyProvider::destroy(const std::string& machine_id) {
    if (const auto vm = cloud_.vms.find(machine_id); vm != cloud_.vms.end()) {
        destroyed_.emplace_back(environment_.rig.now, vm->second);
    }
    cloud_.perform({.kind = Kind::terminate, .machine_ids = {machine_id}});
}

bool FaultyProvider::hides_machines_beyond(Seconds lag) const {
    return most_lag_ > lag && std::ranges::any_of(cloud_.vms, [&](const auto& named) {
               return environment_.rig.now - named.second.born < most_lag_;
           });
}

Observation FaultyCluster::observe(Seconds timeout) {
    if (environment_.misdirected) {
        return {.cluster_id = "another",
                .report_period = 1,
                .join = {other_head},
                .members = {{.id = "its-head", .machine_id = "its-head-vm", .head = true}}};
    }
    Observation observation = environment_.rig.cluster.observe(timeout);
    for (Member& node : observation.members) {
        node.can_cordon = environment_.can_cordon && !node.head;
        if (!node.head) omit_machine_id(node);
    }
    return observation;
}

void FaultyCluster::omit_machine_id(Member& node) {
    FaultInjector& injector = environment_.injector;
    node.address = address_of(node.machine_id);
    if (nodes_seen_.insert(node.id).second && injector.injects(node_omits_machine_id)) {
        Omission& omission = omissions_[node.id] = {.gives_type = injector.chance(0.5)};
        for (const FakeCloud* cloud : {&environment_.rig.cloud, &environment_.rig.other}) {
            const auto vm = cloud->vms.find(node.machine_id);
            if (vm != cloud->vms.end() && injector.chance(0.5)) omission.id = vm->second.launch_key;
        }
        // Until it is matched, it is one more node beside a machine that has yet to join.
        environment_.checker.assumption_broken();
    }
    const auto omission = omissions_.find(node.id);
    if (omission == omissions_.end()) return;
    node.machine_id = omission->second.id;
    if (!omission->second.gives_type) node.node_type.clear();
}

void FaultyCluster::drain(const Drain& drain) {
    FaultInjector& injector = environment_.injector;
    const bool if_idle = drain.reason == Drain::Reason::if_idle;
    if (injector.traced()) injector.trace(fmt::format("{}: {}", to_text(drain.reason), drain.node_id));
    ++environment_.side_effects;
    injector.may_crash(crash_before_drain);
    for (const Member& node : environment_.rig.cluster.state.members) {
        if (node.id == drain.node_id) environment_.checker.asked_to_drain(node, drain);
    }
    if (injector.injects(drain_lost)) return;
    environment_.rig.cluster.refuses_idle_drains = if_idle && injector.injects(drain_refused);
    environment_.rig.cluster.drain(drain);
    injector.may_crash(crash_after_drain);
}

/// Nothing in the rig depends on a report, so a crash before one is the same as a crash after it.
void FaultyCluster::report(const Report&, Seconds) {
    // Replacements are brief, so few crashes would otherwise come in the middle of one.
    const int chances = environment_.checker.replacements().empty() ? 1 : 15;
    for (int chance = 0; chance < chances; ++chance) environment_.injector.may_crash(crash_at_report);
}

void FaultyJournal::commit(const host::StateChanges& changes) {
    ++environment_.side_effects;
    environment_.injector.may_crash(crash_before_commit);
    environment_.rig.journal.commit(changes);
    environment_.checker.committed(changes);
    environment_.injector.may_crash(crash_after_commit);
}

}  // namespace trimtab::test
