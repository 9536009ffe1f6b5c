#pragma once

#include <cmath>
#include <deque>

#include "host/model/plan.hpp"
#include "host/model/rules.hpp"

namespace trimtab::host {

/// Follows each row and gang over time, to tell which demand is real and which is stuck.
class DemandWatch {
public:
    /// The counts that the cluster shows, where they are more than has been confirmed.
    struct Unconfirmed {
        std::vector<WaitingDemand> demand;
        std::vector<WaitingGang> gangs;
        Seconds confirmed_at = 0;  ///< some more of them, if they stay
    };

    /// A host has joined that was meant for this work.
    void served(const Assignment& assignment);
    /// Sets `stuck`, `age` and `urgent`, and cuts the snapshot's demand and gangs down to what is confirmed. If that
    /// took anything away, it returns them as they were.
    std::optional<Unconfirmed> confirm(const Rules& rules, Snapshot& snapshot, Seconds report_period, Seconds now);
    /// Notes which work the plan left to running nodes.
    void planned(const Snapshot& snapshot, const Plan& plan, Seconds now);
    /// After a gap in the observations. How long work has waited is kept, or gaps could put off `max_hold_s` for ever.
    void reset();

    /// No work waits, or has lately.
    bool empty() const { return tracks_.empty(); }

    /// The gangs that are paused may be bought for again.
    void resume_gangs();

    /// Some row or gang of the snapshot that has waited since that time, and has not shrunk.
    std::optional<WorkRef> unserved_since(Seconds time, const Snapshot& snapshot) const;

private:
    /// The least count over a sliding window.
    class Least {
    public:
        std::int64_t add(std::int64_t count, Seconds window, Seconds now);
        void lower_past(std::int64_t by);
        /// When it next rises, if the count stays.
        Seconds next_rise(Seconds window) const { return past_.empty() ? HUGE_VAL : past_.front().until + window; }

    private:
        struct Run {
            std::int64_t count = 0;
            Seconds until = 0;
        };

        std::deque<Run> past_;  ///< rising
        std::int64_t current_ = 0;
    };

    /// Work that should start on these nodes, and what they had free when that was first thought.
    struct Expectation {
        Seconds since = 0;
        std::map<std::string, Resources, std::less<>> free;
        /// The resources that it asks for whose free amounts have not moved on any of them.
        std::set<std::string> unmoved;
        bool stuck = false;
    };

    /// Of a gang whose hosts could be had only in part.
    struct Tries {
        bool open = false;  ///< hosts have been bought for it since it was last abandoned
        std::int64_t abandoned = 0;
        Seconds next = 0;
    };

    struct Track {
        Least least;    ///< over the time that it takes to confirm
        Least overdue;  ///< over `max_hold_s`
        std::optional<Seconds> first_seen;
        std::int64_t count = 0;
        Seconds last_seen = 0;
        std::optional<Expectation> expectation;
        std::int64_t purchases = 0;  ///< nodes bought for it in vain
        Tries tries;
        Seconds last_fall = 0;  ///< of its count, or else when it was first seen
    };

    void follow_tries(const Snapshot& snapshot, const Plan& plan, Seconds now);

    using NodesById = std::map<std::string_view, const Node*>;

    static bool still_holds(Expectation& expectation, const NodesById& nodes);
    static Seconds follow(Track& track, std::int64_t count, bool served, const NodesById& nodes, const Rules& rules,
                          Seconds now);
    NodesById expected_nodes(const Snapshot& snapshot) const;

    std::map<std::uint64_t, Track> tracks_;  ///< by fingerprint; a gang's is that of its first bundle
    std::map<std::uint64_t, std::int64_t> served_;
};

}  // namespace trimtab::host
