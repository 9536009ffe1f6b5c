#pragma once

#include <mutex>

#include "host/model/rules.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

/// What the imagined fleet and the real one have cost, at the same prices and over the same time.
class Accounts {
public:
    struct Side {
        std::map<std::string, std::int64_t> nodes;  ///< by type
        std::int64_t launches = 0;
        std::int64_t removals = 0;

        bool operator==(const Side&) const = default;
    };

    struct Entry {
        Side would;
        Side actual;
        std::map<std::string, std::int64_t> ahead;  ///< imagined nodes whose only work so far is really still waiting
        bool all_seated = true;
    };

    explicit Accounts(Seconds now) : since_(now) {}

    /// Charges the time since the entry before at that one's rates, and logs the state if it has changed.
    void enter(Entry entry, const Rules& rules, Seconds now);
    /// The time until the next entry counts for neither side.
    void suspend() { entered_at_.reset(); }

    /// Any thread may call it.
    Value status() const;
    void log_summary() const;

private:
    struct Bill {
        double cost = 0;
        double per_hour = 0;
    };

    std::string state() const;

    mutable std::mutex mutex_;
    Seconds since_;
    Entry latest_;
    std::optional<Seconds> entered_at_;
    Bill would_;
    Bill actual_;
    Bill ahead_;
    Seconds compared_ = 0;
    Seconds unserved_ = 0;
    std::set<std::string> unpriced_;
    Seconds logged_at_ = 0;
    bool news_ = false;
};

}  // namespace trimtab::tools
