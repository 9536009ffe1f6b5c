// Estimates what the strategies have saved, by the method that docs/cost.md gives.
#pragma once

#include "host/model/decision.hpp"
#include "host/reconciling/worker.hpp"
#include "tools/cost/entries.hpp"

namespace trimtab::tools {

class SavingsEstimator {
public:
    /// `resumed`: an earlier run has counted the notes that stand at first.
    explicit SavingsEstimator(bool resumed) : resumed_(resumed) {}

    void decided(const ScalingDecision& decision);
    /// By strategy: how the estimate has changed since the last call. It falls if work that was held back is bought
    /// for.
    std::map<std::string, double> update(const std::vector<StrategyNote>& notes, const Snapshot& snapshot,
                                         const std::map<WorkerId, Worker>& workers);

private:
    /// What a strategy says of one subject, for as many rounds in a row as it does.
    struct Claim {
        double estimate = 0;
        double counted = 0;
        bool stands = false;
    };

    struct Replacement {
        double saving_per_hour = 0;
        Seconds proposed = 0;
    };

    void count_notes(const std::vector<StrategyNote>& notes, std::map<std::string, double>& changes);
    void count_replacements(const std::map<WorkerId, Worker>& workers, std::map<std::string, double>& changes);

    bool resumed_;
    Seconds now_ = 0;
    std::map<std::string, Seconds, std::less<>> boot_times_;
    std::map<std::pair<std::string, std::string>, Claim> claims_;  ///< by strategy and subject
    std::map<std::string, Replacement> replacements_;              ///< by the reason of their decisions
    std::set<WorkerId> counted_workers_;
};

}  // namespace trimtab::tools
