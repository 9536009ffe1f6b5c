// A node that is bought for one short task spends most of its paid life booting. So a queue of tasks gets only the
// nodes that would work it off within a while after they have joined.
#include <fmt/core.h>

#include <cmath>
#include <sstream>
#include <utility>

#include "queue_watch.hpp"
#include "trimtab/strategy.hpp"

namespace trimtab::strategies {
namespace {

constexpr Seconds assumed_boot_time = 90;
/// However quick the boot, a node also takes time to start its workers and to leave.
constexpr Seconds least_overhead = 10;
constexpr Seconds watched_for = 1800;
constexpr std::size_t most_watched = 64;
constexpr std::size_t most_remembered = 500;

/// The best buy for a shape of task.
struct Offer {
    double slots = 1;  ///< on the largest such node
    double price_per_slot = 0;
    Seconds boot_time = 0;  ///< 0 if none of those types has been timed
};

/// Nothing if no type can hold it, or the limits allow none that can.
std::optional<Offer> best_offer(const Request& request, const FleetView& fleet) {
    std::vector<Offer> offers;
    for (const FleetType& type : fleet.types) {
        const NodeType& node = type.node_type;
        const auto count = static_cast<double>(slots(request.resources, node.resources));
        if (count > 0 && type.room > 0 && allows(request, node.labels))
            offers.push_back({count, node.price.value_or(0) / count, type.boot_time});
    }
    if (offers.empty()) return std::nullopt;
    const double cheapest = std::ranges::min(offers, {}, &Offer::price_per_slot).price_per_slot;
    std::erase_if(offers, [&](const Offer& offer) { return offer.price_per_slot > 1.05 * cheapest; });
    Offer best = std::ranges::max(offers, {}, &Offer::slots);
    best.boot_time = std::ranges::max(offers, {}, &Offer::boot_time).boot_time;
    return best;
}

class Pacing : public ScalingStrategy {
public:
    static std::vector<Setting> settings() {
        return {{"patience", Setting::Type::number, 1.5,
                 "How long new nodes may take to work off a queue, in boot times. More saves money, and 0 buys at once",
                 0, 100}};
    }

    explicit Pacing(const Context& context) : patience_(context.settings["patience"].number()) {}

    void advise(const Round& round, Advice& advice) override {
        if (!round.saved.empty()) restore(round.saved);
        if (patience_ == 0) return;
        boot_time_ = usual_boot_time(round.fleet).value_or(boot_time_);
        watch(round, advice);
        for (std::size_t index = 0; index < round.waiting.size(); ++index) {
            const auto queue = queues_.find(round.waiting[index].id);
            if (queue != queues_.end() && round.waiting[index].tasks > 0) pace(round, index, queue->second, advice);
        }
    }

private:
    struct Queue {
        QueueWatch watch;
        double admitted = 0;
        bool waits = false;
    };

    /// How long new nodes get to work off a queue.
    Seconds horizon(Seconds boot_time) const { return patience_ * std::max(boot_time, least_overhead); }

    void watch(const Round& round, Advice& advice) {
        const Seconds now = round.fleet.now;
        std::map<std::uint64_t, std::int64_t> waiting;
        for (const WaitingWork& work : round.waiting) {
            if (work.tasks == 0 || work.requests->front().request.resources.empty()) continue;
            waiting[work.id] = work.tasks;
            // Each shape takes a pass over the nodes in every round. Those beyond the limit are not paced.
            if (queues_.size() < most_watched)
                queues_.try_emplace(work.id, Queue{{work.requests->front().request, now}});
        }
        const bool full = queues_.size() == most_watched;
        for (auto entry = queues_.begin(); entry != queues_.end();) {
            auto& [id, queue] = *entry;
            const bool was_waiting = std::exchange(queue.waits, waiting[id] > 0);
            queue.watch.see(round.fleet, waiting[id]);
            if (!queue.waits) queue.admitted = 0;
            if (!queue.waits && was_waiting) remember(id, queue.watch.duration(), advice);
            const bool stale = now - queue.watch.last_waited() > (full ? 0 : watched_for);
            entry = stale ? queues_.erase(entry) : std::next(entry);
        }
    }

    void pace(const Round& round, std::size_t index, Queue& queue, Advice& advice) const {
        const WaitingWork& work = round.waiting[index];
        const std::optional<Offer> best = best_offer(work.requests->front().request, round.fleet);
        // The planner then tells the user what really keeps the work waiting.
        if (!best) return;
        const Offer& offer = *best;
        const auto tasks = static_cast<double>(work.tasks);
        const Seconds boot_time = offer.boot_time > 0 ? offer.boot_time : boot_time_;
        auto [wanted, reason] = queue.watch.serving() > 0 ? more_slots(queue.watch, tasks, boot_time)
                                                          : first_slots(work, queue.watch, horizon(boot_time));
        // Whole nodes, and few large purchases rather than many small ones.
        if (wanted > offer.slots || queue.watch.serving() == 0) wanted = std::ceil(wanted / offer.slots) * offer.slots;
        if (wanted >= tasks || wanted >= 1.5 * queue.admitted || wanted < queue.admitted)
            queue.admitted = std::min(wanted, tasks);

        const std::int64_t held = work.tasks - static_cast<std::int64_t>(queue.admitted);
        if (held == 0) return;
        advice.admit[index] = std::min(advice.admit[index], work.count - held);
        advice.explain_waiting(index, std::move(reason),
                               static_cast<double>(held) * offer.price_per_slot * boot_time / an_hour);
        if (queue.watch.serving() > 0) advice.call_by(round.fleet.now + std::max(1.0, queue.watch.stalled_for() / 4));
    }

    /// For a queue that no node works on yet.
    std::pair<double, std::string> first_slots(const WaitingWork& work, const QueueWatch& watch,
                                               Seconds horizon) const {
        const auto tasks = static_cast<double>(work.tasks);
        std::optional<Seconds> duration = watch.duration();
        if (const auto known = remembered_.find(work.id); known != remembered_.end() && !duration)
            duration = known->second;
        if (!duration) return {std::ceil(2 * std::sqrt(tasks)), "the first nodes will show how long these tasks take"};
        // Tasks of one shape are not always the same tasks, and too many nodes cannot be taken back.
        const double share = std::min(*duration / horizon, 0.25);
        const double least = *duration < horizon ? 1 : 2 * std::sqrt(tasks);
        return {std::ceil(std::max(tasks * share, least)),
                fmt::format("such tasks last took about {:.3g} s", *duration)};
    }

    std::pair<double, std::string> more_slots(const QueueWatch& watch, double tasks, Seconds boot_time) const {
        const Seconds horizon = this->horizon(boot_time);
        if (watch.stalled_for() >= horizon / 3) return {tasks, ""};
        const Seconds duration = std::max(*watch.duration(), 2 * watch.stalled_for());
        const double expected = watch.serving() * (boot_time + horizon) / duration;
        // Few tasks finish less predictably than many, so a standard deviation is left out.
        const double dependable = std::max(0.0, expected - std::sqrt(expected));
        const double slots = std::ceil(std::max(0.0, tasks - dependable) * std::min(1.0, duration / horizon));
        return {slots,
                fmt::format("tasks take about {:.3g} s and a node {:.0f} s to boot, so {:.0f} more slots are enough",
                            duration, boot_time, slots)};
    }

    void remember(std::uint64_t id, std::optional<Seconds> duration, Advice& advice) {
        if (!duration) return;
        const auto known = remembered_.find(id);
        if (known != remembered_.end() && std::abs(*duration - known->second) < known->second / 4) return;
        if (known == remembered_.end() && remembered_.size() >= most_remembered) remembered_.erase(remembered_.begin());
        remembered_[id] = *duration;
        advice.save = fmt::format("{}", boot_time_);
        for (const auto& [shape, seconds] : remembered_) *advice.save += fmt::format("\n{} {}", shape, seconds);
    }

    void restore(const std::string& saved) {
        std::istringstream lines(saved);
        if (Seconds boot_time = 0; lines >> boot_time && boot_time > 0 && boot_time < 24 * an_hour)
            boot_time_ = boot_time;
        std::uint64_t id = 0;
        for (Seconds duration = 0; remembered_.size() < most_remembered && lines >> id >> duration && duration > 0;)
            remembered_[id] = duration;
    }

    double patience_;
    Seconds boot_time_ = assumed_boot_time;  ///< for a type that has not been timed
    std::map<std::uint64_t, Queue> queues_;
    std::map<std::uint64_t, Seconds> remembered_;  ///< each shape's duration when its queue last emptied
};

}  // namespace
}  // namespace trimtab::strategies

TRIMTAB_STRATEGY(trimtab::strategies::Pacing, "pacing",
                 "Buys for a queue of tasks by how fast it drains and how long a node takes to boot");
