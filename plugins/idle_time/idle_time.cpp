// Keeping an idle node costs its price. Releasing it costs a boot, and a wait, if work comes back. So each type gets
// the timeout that would have cost least over its recent gaps in demand.
#include <fmt/core.h>

#include <iomanip>
#include <sstream>

#include "../common/fleet_reading.hpp"
#include "gaps.hpp"
#include "trimtab/strategy.hpp"

namespace trimtab::strategies {
namespace {

constexpr Seconds save_interval = 600;
/// Until gaps have been seen, a node is kept for as long as it takes to boot. That counts for this many gaps.
constexpr double prior_weight = 3;

/// Work that would have come back to one of several nodes often finds room on the others, and no boot is needed.
constexpr double surplus_miss_share = 0.6;

/// What a wait for a boot is valued at, so that cheap nodes are kept longer than dear ones.
double mean_price(const FleetView& fleet) {
    const auto workers =
        std::ranges::count_if(fleet.nodes, [](const FleetNode& node) { return node.worker != 0 && node.price; });
    return workers > 0 ? fleet.cost_per_hour / static_cast<double>(workers) : 0;
}

/// A gang starts only once its last node has joined, so the earlier ones are idle but not spare.
bool awaits_gang(const FleetNode& node, const Round& round) {
    const auto fits = [&](const Demand& bundle) {
        return slots(bundle.request.resources, node.total) > 0 && allows(bundle.request, node.labels);
    };
    return std::ranges::any_of(
        round.waiting, [&](const WaitingWork& work) { return work.gang && std::ranges::any_of(work.requests, fits); });
}

class IdleTime : public ScalingStrategy {
public:
    static std::vector<Setting> settings() {
        using enum Setting::Type;
        return {{"wait_weight", number, 1.0,
                 "What it is worth not to wait for a boot, in boots of an average node. More keeps a type's last node "
                 "longer",
                 0, 1000},
                {"min_timeout_s", number, 10.0, "No node is released sooner than this", 0, 86'400},
                {"min_billed_s", number, 60.0, "A machine is paid for this long in any case, so it stays that long", 0,
                 86'400}};
    }

    explicit IdleTime(const Context& context)
        : wait_weight_(context.settings["wait_weight"].number()),
          min_timeout_(context.settings["min_timeout_s"].number()),
          min_billed_(context.settings["min_billed_s"].number()) {}

    void advise(const Round& round, Advice& advice) override {
        if (!round.saved.empty()) restore(round.saved);
        learn(round);
        const double usual_price = mean_price(round.fleet);
        for (std::size_t index = 0; index < round.fleet.nodes.size(); ++index) {
            const FleetNode& node = round.fleet.nodes[index];
            // Only the default is adapted: not what the user wrote, nor what an earlier strategy chose.
            const bool is_default = !node.written_timeout && advice.idle_timeout[index] == node.idle_timeout;
            if (is_running_worker(node) && node.idle > 0 && is_default && !awaits_gang(node, round))
                set_timeout(round.fleet, index, usual_price, advice);
        }
        if (learned_ && round.fleet.now >= saved_at_ + save_interval) save(round.fleet.now, advice);
    }

private:
    struct Type {
        Gaps gaps;
        Seconds boot_time = 0;
        std::int64_t last_to_go = 0;  ///< the worker that is busy, or has been most recently
        Seconds least_idle = 0;
    };

    void learn(const Round& round) {
        const FleetView& fleet = round.fleet;
        const std::map<std::int64_t, Seconds> earlier = std::exchange(idle_since_, {});
        std::map<std::string_view, std::size_t> idle_nodes;
        for (auto& [name, type] : types_) type.last_to_go = 0;
        std::vector<Type*> by_index(fleet.types.size());
        for (const FleetNode& node : fleet.nodes) {
            if (!is_running_worker(node)) continue;
            const FleetType& type = fleet.types[*node.type];
            if (by_index[*node.type] == nullptr) by_index[*node.type] = &types_[type.node_type.name];
            Type& known = *by_index[*node.type];
            if (type.boot_time > 0) learned_ |= std::exchange(known.boot_time, type.boot_time) != type.boot_time;
            if (known.last_to_go == 0 || node.idle < known.least_idle)
                std::tie(known.last_to_go, known.least_idle) = std::tie(node.worker, node.idle);
            const Seconds since = fleet.now - node.idle;
            const auto before = earlier.find(node.worker);
            // The cluster's idle clock is read with some delay.
            constexpr Seconds jitter = 2;
            const bool same_gap = before != earlier.end() && node.idle > 0 && since <= before->second + jitter;
            if (before != earlier.end() && !same_gap) known.gaps.close(since);
            if (node.idle == 0) continue;
            if (!same_gap) known.gaps.open(since);
            learned_ |= !same_gap;
            idle_since_[node.worker] = same_gap ? before->second : since;
            ++idle_nodes[type.node_type.name];
        }
        for (const FleetChange& change : round.changes) {
            const auto type = types_.find(change.node_type);
            if (change.kind != FleetChange::Kind::launched || type == types_.end()) continue;
            Gaps& gaps = type->second.gaps;
            if (gaps.open_count() > idle_nodes[type->first]) gaps.close(change.time - change.duration);
        }
        for (auto& [name, type] : types_)
            type.gaps.give_up_after(std::max(600.0, 4 * (1 + wait_weight_) * type.boot_time), fleet.now);
    }

    void set_timeout(const FleetView& fleet, std::size_t index, double usual_price, Advice& advice) const {
        const FleetNode& node = fleet.nodes[index];
        const Type& type = types_.at(fleet.types[*node.type].node_type.name);
        if (type.boot_time == 0) return;
        const double price = node.price.value_or(0);
        const double cheapness = price > 0 ? std::min(usual_price / price, 4.0) : 1;
        const bool last = type.last_to_go == node.worker;
        const Seconds miss = type.boot_time * (last ? 1 + wait_weight_ * cheapness : surplus_miss_share);
        const double seen = type.gaps.weight();
        const Seconds learned = (seen * type.gaps.best_timeout(miss) + prior_weight * miss / 2) / (seen + prior_weight);
        const Seconds timeout = std::round(std::max({learned, min_timeout_, min_billed_ - (node.age - node.idle)}));
        advice.idle_timeout[index] = timeout;
        advice.explain_node(
            index,
            fmt::format("worth keeping for {:.0f} s, given a boot of {:.0f} s and {:.0f} recent gaps in demand",
                        timeout, type.boot_time, seen),
            std::max(0.0, node.idle_timeout - timeout) * price / an_hour);
    }

    void save(Seconds now, Advice& advice) {
        std::ostringstream lines;
        lines << std::setprecision(3);
        constexpr std::streamoff room_for_a_line = 1024;
        for (const auto& [name, type] : types_) {
            if (lines.tellp() + room_for_a_line + 2 * std::ssize(name) > TRIMTAB_MAX_SAVED_BYTES) break;
            lines << std::quoted(name) << ' ' << type.boot_time << type.gaps << '\n';
        }
        advice.save = lines.str();
        saved_at_ = now;
        learned_ = false;
    }

    void restore(const std::string& saved) {
        std::istringstream lines(saved);
        std::string name;
        for (Type type; lines >> std::quoted(name) >> type.boot_time >> type.gaps;) {
            if (type.boot_time >= 0 && type.boot_time < 24 * an_hour) types_[name] = type;
        }
    }

    double wait_weight_;
    Seconds min_timeout_;
    Seconds min_billed_;
    std::map<std::string, Type, std::less<>> types_;
    std::map<std::int64_t, Seconds> idle_since_;  ///< by worker
    bool learned_ = false;                        ///< since the last save
    Seconds saved_at_ = 0;
};

}  // namespace
}  // namespace trimtab::strategies

TRIMTAB_STRATEGY(trimtab::strategies::IdleTime, "idle_time",
                 "Keeps an idle node for as long as that pays, by the gaps in demand, its boot time and its price");
