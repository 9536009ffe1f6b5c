#include "tools/cost/savings.hpp"

#include <utility>

namespace trimtab::tools {
namespace {

constexpr Seconds untimed_boot = 90;

bool is_waiting_work(const std::string& subject) {
    return !subject.empty() && !subject.starts_with("node ");
}

}  // namespace

void SavingsEstimator::decided(const ScalingDecision& decision) {
    if (decision.rows.empty()) return;
    if (decision.action == ScalingDecision::Action::replace)
        replacements_[decision.rows.front().reason] = {decision.cost_per_hour, now_};
    if (decision.action != ScalingDecision::Action::launch) return;

    // Holding work back saves boots, but not those that are paid for after all.
    const auto timed = boot_times_.find(decision.rows.front().type);
    const double boots =
        decision.cost_per_hour * (timed == boot_times_.end() ? untimed_boot : timed->second) / hour_length;
    for (auto& [about, claim] : claims_) {
        if (is_waiting_work(about.second)) claim.estimate = std::max(0.0, claim.estimate - boots);
    }
}

std::map<std::string, double> SavingsEstimator::update(const std::vector<StrategyNote>& notes, const Snapshot& snapshot,
                                                       const std::map<WorkerId, Worker>& workers) {
    now_ = snapshot.now;
    boot_times_ = snapshot.boot_times;
    std::map<std::string, double> changes;
    count_notes(notes, changes);
    if (std::exchange(resumed_, false)) changes.clear();
    if (!replacements_.empty()) count_replacements(workers, changes);
    return changes;
}

void SavingsEstimator::count_notes(const std::vector<StrategyNote>& notes, std::map<std::string, double>& changes) {
    for (const StrategyNote& note : notes) {
        if (note.saving <= 0) continue;
        Claim& claim = claims_[{note.strategy, note.subject}];
        claim.estimate = std::max(claim.estimate, std::min(note.saving, max_price));
        claim.stands = true;
    }
    for (auto entry = claims_.begin(); entry != claims_.end();) {
        auto& [about, claim] = *entry;
        if (claim.estimate != claim.counted) changes[about.first] += claim.estimate - claim.counted;
        claim.counted = claim.estimate;
        entry = std::exchange(claim.stands, false) ? std::next(entry) : claims_.erase(entry);
    }
}

void SavingsEstimator::count_replacements(const std::map<WorkerId, Worker>& workers,
                                          std::map<std::string, double>& changes) {
    std::erase_if(counted_workers_, [&](WorkerId id) { return !workers.contains(id); });
    for (const auto& [id, worker] : workers) {
        const std::optional<Removal>& removal = worker.removal;
        if (!removal || removal->proposal != id || !worker.unwanted()) continue;
        const auto found = replacements_.find(removal->strategy + ": " + removal->details);
        if (found == replacements_.end() || !counted_workers_.insert(id).second) continue;
        const Seconds lasts = std::clamp(now_ - worker.created, 0.0, hour_length);
        changes[removal->strategy] += found->second.saving_per_hour * lasts / hour_length;
    }
    std::erase_if(replacements_, [&](const auto& named) { return now_ > named.second.proposed + day_length; });
}

}  // namespace trimtab::tools
