// What the reconciler tells the cluster and the operator about itself.
#include "host/reconciling/reconciler.hpp"

namespace trimtab::host {
namespace {

void add_infeasible(const Snapshot& snapshot, const Plan& plan, Report& report) {
    for (const Unmet& unmet : plan.unmet) {
        if (!unmet.infeasible) continue;
        const std::uint32_t index = unmet.work.index;
        switch (unmet.work.kind) {
            case WorkRef::Kind::demand:
                report.infeasible.push_back({snapshot.demand[index].request, unmet.count});
                break;
            case WorkRef::Kind::gang: report.infeasible_gangs.push_back(snapshot.gangs[index].id); break;
            case WorkRef::Kind::minimum:
                report.infeasible_minimum.push_back({snapshot.minimum[index].request, unmet.count});
                break;
            case WorkRef::Kind::headroom: break;
        }
    }
}

}  // namespace

Report Reconciler::report() const {
    Report report{.node_types = rules().node_types,
                  .max_workers = rules().max_workers,
                  .failures = ledger_.catalogue.failures(ledger_.now),
                  .alarm = ledger_.notices.alarm()};
    for (const auto& [id, worker] : fleet_.all()) {
        if (worker.shown_as() != Node::State::queued && worker.shown_as() != Node::State::starting) continue;
        report.pending.push_back({worker.node_type, worker.machine_id, worker.address,
                                  std::string(name_of(worker.state)), ledger_.now - worker.created});
    }
    // The cluster may fail whatever is named here, so it takes every type and a plan that still stands.
    if (ledger_.catalogue.complete() && decider_.current()) add_infeasible(snapshot(), plan(), report);
    return report;
}

double Reconciler::cost_per_hour() const {
    double cost = 0;
    for (const auto& [id, worker] : fleet_.all()) {
        const NodeType* type = ledger_.catalogue.find(worker.node_type);
        if (type != nullptr && !worker.machine_id.empty() && worker.state != WorkerState::gone) {
            cost += type->price.value_or(0);
        }
    }
    return cost;
}

Status Reconciler::status() const {
    Status status{.begun = begun_,
                  .reachable = ledger_.counters.ticks > 0 && !unreachable_since_,
                  .cluster_id = cluster_.cluster_id,
                  .session_name = session_name_,
                  .cost_per_hour = cost_per_hour(),
                  .failures = ledger_.catalogue.failures(ledger_.now),
                  .alarm = ledger_.notices.alarm(),
                  .counters = ledger_.counters};
    status.counters.bad_records = ledger_.notices.bad_records();
    for (const Failure& failure : status.failures) {
        const Seconds left = ledger_.catalogue.pause_left(failure.node_type, ledger_.now);
        if (left > 0) status.pauses[failure.node_type] = left;
    }
    for (const auto& [id, worker] : fleet_.all()) {
        if (worker.state != WorkerState::gone) ++status.workers[worker.node_type][worker.state];
    }
    return status;
}

}  // namespace trimtab::host
