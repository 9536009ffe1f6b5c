// What the reconciler tells the cluster and the operator about itself.
#include <fmt/format.h>

#include "host/reconciling/reconciler.hpp"

namespace trimtab::host {
namespace {

void add_infeasible(const Snapshot& snapshot, const Plan& plan, Report& report) {
    for (const Unmet& unmet : plan.unmet) {
        if (!unmet.infeasible) continue;
        const std::uint32_t index = unmet.work.index;
        switch (unmet.work.kind) {
            case WorkRef::Kind::demand:
                if (snapshot.demand[index].displaced_from != 0) break;
                report.infeasible.push_back({snapshot.demand[index].request, unmet.count});
                break;
            case WorkRef::Kind::gang: report.infeasible_gangs.push_back(snapshot.gangs[index].id); break;
            case WorkRef::Kind::minimum:
                if (index >= snapshot.minimum.size() - snapshot.reserved_minimum) break;
                report.infeasible_minimum.push_back({snapshot.minimum[index].request, unmet.count});
                break;
            case WorkRef::Kind::headroom: break;
        }
    }
}

bool is_billed(const Worker& worker) {
    return !worker.machine_id.empty() && worker.state != WorkerState::gone;
}

}  // namespace

Report Reconciler::report() const {
    Report report{.node_types = rules().node_types,
                  .max_workers = rules().max_workers,
                  .failures = context_.type_registry.failures(context_.now),
                  .alarm = context_.notices.alarm()};
    for (const auto& [id, worker] : fleet_.all()) {
        if (worker.shown_as() != Node::State::queued && worker.shown_as() != Node::State::starting) continue;
        report.pending.push_back({worker.node_type, worker.machine_id, worker.address,
                                  std::string(name_of(worker.state)), context_.now - worker.created});
    }
    // The cluster may fail whatever is named here, so it takes every type and a plan that still stands.
    if (context_.type_registry.complete() && decider_.current()) add_infeasible(snapshot(), plan(), report);
    return report;
}

std::string Reconciler::running_cost() const {
    std::int64_t machines = 0;
    double cost = 0;
    for (const auto& [id, worker] : fleet_.all()) {
        if (!is_billed(worker)) continue;
        ++machines;
        cost += worker.price.value_or(0);
    }
    return fmt::format("{} worker(s) still run, at {:.2f} an hour", machines, cost);
}

void Reconciler::report_doubts() {
    std::map<Doubt, std::vector<std::string_view>> machines;
    for (const Worker* worker : fleet_.in({WorkerState::starting, WorkerState::rejoining, WorkerState::terminating})) {
        if (!worker->in_doubt && worker->state != WorkerState::terminating) continue;
        machines[doubt_about(*worker, context_.view)].push_back(worker->machine_id);
    }
    const auto report = [&](Doubt doubt, const std::string& subject, std::string_view why) {
        const auto found = machines.find(doubt);
        if (found == machines.end()) return context_.notices.clear(subject);
        context_.notices.raise(subject, fmt::format("Keeping {}, {}", some_of(found->second), why));
    };
    report(Doubt::other_cluster, "other cluster",
           "which have not joined this cluster and may be at work in another. Check the cluster's address and name, or "
           "terminate them at their provider.");
    report(Doubt::unidentified_node, "unidentified node",
           "since a node that does not name its machine may run on them. Start workers with the whole environment that "
           "they are given, or terminate them at their provider.");
}

Status Reconciler::status() const {
    Status status{.begun = begun_,
                  .reachable = context_.counters.ticks > 0 && !unreachable_since_,
                  .cluster_id = cluster_.cluster_id,
                  .session_name = session_name_,
                  .failures = context_.type_registry.failures(context_.now),
                  .alarm = context_.notices.alarm(),
                  .counters = context_.counters,
                  .mode = context_.mode};
    if (in_charge_) status.notes = decider_.notes();
    status.counters.bad_records = context_.notices.bad_records();
    for (const Failure& failure : status.failures) {
        const Seconds left = context_.type_registry.pause_left(failure.node_type, context_.now);
        if (left > 0) status.pauses[failure.node_type] = left;
    }
    for (const auto& [id, worker] : fleet_.all()) {
        if (worker.state != WorkerState::gone) ++status.workers[worker.node_type][worker.state];
        if (!is_billed(worker) || !worker.price) continue;
        status.cost_per_hour += *worker.price;
        status.cost_by_type[worker.node_type] += *worker.price;
    }
    return status;
}

}  // namespace trimtab::host
