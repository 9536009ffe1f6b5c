#pragma once

#include <set>

#include "host/model/decision.hpp"
#include "host/model/rules.hpp"
#include "tools/simulator/event_log.hpp"
#include "tools/simulator/event_queue.hpp"
#include "tools/simulator/outcome.hpp"

namespace trimtab::tools {

/// Keeps a simulation's timeline, and its accounts by node type.
class Recorder {
public:
    static constexpr std::size_t max_moments = 1000;

    /// `log` may be null.
    Recorder(const EventQueue& event_queue, const Rules& rules, EventLog* log);

    /// A moment like one just before it is added to that one.
    void note(Moment::Kind kind, const std::string& subject, std::int64_t count, std::string detail = {});

    /// After a failure, the timeline says what the scorers made of it.
    bool wants_explanation() const { return timeline_has_room() && !just_failed_.empty(); }
    /// Remembers its reasons, for the provider calls that follow from it.
    void decided(const ScalingDecision& decision);
    void planned(const Snapshot& snapshot, const Plan& plan);
    void launch_asked(const std::string& type, std::int64_t hosts);
    void launch_fell_short(const std::string& type, std::int64_t missing, const Failure& failure);
    void termination_asked(const std::string& machine_id);

    /// `done` is nothing for a start.
    void log_work(const std::string& workload, std::int64_t task, const std::string& machine_id,
                  std::optional<bool> done);
    void machine_up(const std::string& machine_id, const std::string& type);
    void machine_down(const std::string& machine_id);
    std::int64_t machines() const { return std::ssize(bills_); }
    /// Stays valid. Null for a type that the scenario does not have.
    TypeOutcome* account(std::string_view type);

    /// The machines, cost and failed launches at a time since the start, if nothing happens before then.
    Sample sample(Seconds time) const;
    /// With the machines that are still up charged until now.
    SimulationOutcome outcome() const;

private:
    struct Bill {
        std::size_t type = 0;
        Seconds since = 0;
    };

    bool timeline_has_room() const { return !outcome_.timeline_cut; }
    void charge(const Bill& bill, SimulationOutcome& outcome) const;
    void note_skips(const std::vector<Explanation::Entry>& passed_over);
    void note_unmet(const Snapshot& snapshot, const Plan& plan);

    const EventQueue& event_queue_;
    EventLog* log_;
    SimulationOutcome outcome_;
    std::map<std::string, Bill> bills_;                    ///< by machine id
    std::map<std::string, std::string> launch_reasons_;    ///< by type
    std::map<std::string, std::string> removal_reasons_;   ///< by type
    std::map<std::string, std::string> just_failed_;       ///< messages by type, since the last planned launch
    std::set<std::pair<std::string, std::string>> unmet_;  ///< with the gist of the reason
};

}  // namespace trimtab::tools
