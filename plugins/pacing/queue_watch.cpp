#include "queue_watch.hpp"

namespace trimtab::strategies {
namespace {

/// How many such requests the node's usage amounts to, without its actors and bundles.
double slots_in_use(const Resources& needs, const FleetNode& node) {
    Amount count = needs.empty() ? 0 : unlimited;
    for (const auto& [name, need] : needs) {
        Amount used = amount_of(node.total, name) - amount_of(node.available, name);
        for (const RunningWork& work : node.work) {
            if (work.inferred || work.kind == RunningWork::Kind::task) continue;
            const Amount each = amount_of(work.demand.request.resources, name);
            if (each > 0) used -= each * std::min(work.demand.count, used / each);
        }
        count = std::min(count, used / need);
    }
    return static_cast<double>(count);
}

}  // namespace

void QueueWatch::see(const FleetView& fleet, std::int64_t waiting) {
    double in_use = 0;
    double open = 0;
    for (const FleetNode& node : fleet.nodes) {
        if (node.idle > 0 || node.state < FleetNode::State::running || !allows(request_, node.labels)) continue;
        const double used = slots_in_use(request_.resources, node);
        in_use += used;
        if (node.state == FleetNode::State::running && !node.cordoned) open += used;
    }

    const double running = std::min(in_use_, started_);
    const auto dequeued = static_cast<double>(waiting_ - waiting);
    const double finished = running > 0 ? std::max(0.0, dequeued + in_use_ - in_use) : 0;
    time_run_ += running * (fleet.now - seen_);
    finished_ += finished;
    if (const double memory = std::max(50.0, 4 * running); finished_ > memory) {
        time_run_ *= memory / finished_;
        finished_ = memory;
    }
    if (finished > 0 || running == 0 || waiting_ == 0) progressed_ = fleet.now;
    if (waiting > 0) last_waited_ = fleet.now;

    started_ += std::max(0.0, dequeued);
    serving_ = std::min(open, started_);
    seen_ = fleet.now;
    waiting_ = waiting;
    in_use_ = in_use;
}

std::optional<Seconds> QueueWatch::duration() const {
    // Each running task is taken as half done, which is right on average, and all there is to go by at first.
    const double done = finished_ + std::min(in_use_, started_) / 2;
    if (done == 0) return std::nullopt;
    constexpr Seconds shortest = 0.001;
    return std::max(time_run_ / done, shortest);
}

}  // namespace trimtab::strategies
