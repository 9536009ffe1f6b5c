#include "host/reconciling/terminator.hpp"

#include <fmt/format.h>

#include "host/base/back_off.hpp"

namespace trimtab::host {

using enum WorkerState;

Terminator::Terminator(std::string provider, ReconcilerContext& context, Fleet& fleet, Calls& calls)
    : provider_(std::move(provider)), context_(context), fleet_(fleet), calls_(calls) {}

bool Terminator::take(const Result& result) {
    const auto batch = batches_.extract(result.id);
    if (!batch) return false;
    const bool done = result.outcome == Outcome::done;
    const bool throttled = !done && is_throttled(result);
    if (!throttled) {
        throttle_.succeeded();
    } else if (throttle_.due(context_.now)) {
        throttle_.failed(context_.now);
    }
    if (!done && std::exchange(trouble_, trouble_of(result)) != trouble_of(result)) {
        context_.notices.say(Level::warning, fmt::format("Provider {} failed to terminate: {}", provider_, trouble_));
    }
    for (const WorkerId id : batch.mapped()) {
        Worker* worker = fleet_.find(id);
        if (worker == nullptr) continue;
        worker->termination.under_way = false;
        worker->termination.throttled = throttled;
        if (done) {
            fleet_.fire(*worker, Trigger::ending);
        } else if (!throttled && worker->state == terminating) {
            worker->next_attempt = context_.now + back_off(++worker->termination.failures, 1, 60);
        }
    }
    return true;
}

bool Terminator::throttled() const {
    return throttle_.failing() && !fleet_.in({terminating}, provider_).empty();
}

std::vector<Worker*> Terminator::unit_of(Worker& worker) {
    if (worker.termination.under_way || context_.now < worker.next_attempt) return {};
    // A pause lets the removals finish that were decided on, but keeps a machine that has failed.
    if (context_.mode == Mode::paused && worker.leaves_for(Removal::Reason::other)) return {};
    std::vector<Worker*> hosts = fleet_.slice_of(worker);
    std::erase_if(hosts, [](const Worker* host) { return host->machine_id.empty() || host->state == gone; });
    const bool ready = std::ranges::all_of(hosts, [&](const Worker* host) {
        const bool leaving = host->state == terminating || host->state == terminated;
        return leaving && !host->termination.under_way && doubt_about(*host, context_.view) == Doubt::none;
    });
    if (!ready) hosts.clear();
    return hosts;
}

void Terminator::act() {
    const std::vector<Worker*> workers = fleet_.in({terminating}, provider_);
    watch_for_overdue(workers);
    if (!throttle_.due(context_.now)) return;
    const auto room = [&] { return context_.settings.concurrency - std::ssize(batches_); };

    // One machine that cannot be terminated fails its whole call, so after a second failure each goes alone.
    std::vector<std::vector<Worker*>> batches;
    std::optional<std::size_t> shared;
    for (Worker* worker : workers) {
        const std::vector<Worker*> unit = unit_of(*worker);
        if (unit.empty()) continue;
        const bool alone = worker->termination.failures > 1;
        const bool fits =
            !alone && shared && std::ssize(batches[*shared]) + std::ssize(unit) <= context_.settings.batch_size;
        if (!fits) {
            if (std::ssize(batches) >= room()) continue;
            if (!alone) shared = batches.size();
            batches.emplace_back();
        }
        for (Worker* host : unit) {
            host->termination.under_way = true;
            (alone ? batches.back() : batches[*shared]).push_back(host);
        }
    }
    for (const std::vector<Worker*>& batch : batches) submit(batch);
}

void Terminator::submit(const std::vector<Worker*>& batch) {
    Operation operation{.kind = Operation::Kind::terminate};
    std::vector<WorkerId> ids;
    for (const Worker* worker : batch) {
        operation.machine_ids.push_back(worker->machine_id);
        ids.push_back(worker->id);
    }
    batches_[calls_.submit(std::move(operation))] = std::move(ids);
}

void Terminator::watch_for_overdue(const std::vector<Worker*>& workers) {
    const auto overdue = std::ranges::count_if(workers, [&](const Worker* worker) {
        return (worker->termination.failures > 0 || worker->termination.throttled) &&
               context_.now - worker->since >= *timeout_of(terminating, context_.settings);
    });
    const std::string subject = "terminate " + provider_;
    if (overdue == 0) return context_.notices.clear(subject);
    context_.notices.raise(
        subject, fmt::format("Provider {} keeps failing to terminate {} machine(s): {}", provider_, overdue, trouble_));
}

}  // namespace trimtab::host
