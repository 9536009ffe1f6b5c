#pragma once

#include <mutex>

#include "host/model/rules.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

/// What the shadow fleet and the real one have cost, at the same prices and over the same time.
class CostComparison {
public:
    struct Side {
        std::map<std::string, std::int64_t> nodes;  ///< by type
        std::int64_t launches = 0;
        std::int64_t removals = 0;

        bool operator==(const Side&) const = default;
    };

    struct Sample {
        Side would;
        Side actual;
        std::map<std::string, std::int64_t> ahead;  ///< shadow nodes whose only work so far is really still waiting
        bool all_placed = true;
    };

    explicit CostComparison(Seconds now) : since_(now) {}

    /// Charges the time since the sample before at that one's rates, and logs the state if it has changed.
    void add_sample(Sample sample, const Rules& rules, Seconds now);
    /// The time until the next sample counts for neither side.
    void suspend() { sampled_at_.reset(); }

    /// Any thread may call it.
    Value status() const;
    void log_summary() const;

private:
    struct Cost {
        double cost = 0;
        double per_hour = 0;
    };

    std::string state() const;

    mutable std::mutex mutex_;
    Seconds since_;
    Sample latest_;
    std::optional<Seconds> sampled_at_;
    Cost would_;
    Cost actual_;
    Cost ahead_;
    Seconds compared_ = 0;
    Seconds unserved_ = 0;
    std::set<std::string> unpriced_;
    Seconds logged_at_ = 0;
    bool changed_ = false;
};

}  // namespace trimtab::tools
