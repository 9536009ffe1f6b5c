#pragma once

#include <set>
#include <tuple>

#include "trimtab/cluster_model.hpp"

namespace trimtab::host {

/// What the reconciler has to say: events, bad records and alarms.
class Notices {
public:
    void say(Level level, std::string message);
    /// Returns whether the message is new.
    bool warn_once(std::string message);
    /// A bad record comes back with every observation, so each is said and counted once.
    void bad_record(std::string message);
    /// Adds up to one event such as "Removing 2 node(s) of type gpu (idle).".
    void tally(std::string_view verb, std::string_view node_type, std::string_view reason, std::int64_t hosts = 1);

    /// Sets the standing problem with this subject.
    void raise(const std::string& subject, std::string message);
    void clear(const std::string& subject);
    std::string alarm() const;

    std::vector<Event> take_events();
    std::int64_t bad_records() const { return bad_records_; }

private:
    std::vector<Event> events_;
    std::map<std::tuple<std::string, std::string, std::string>, std::int64_t> tallies_;
    std::set<std::string> said_;
    std::int64_t bad_records_ = 0;
    std::map<std::string, std::string> alarms_;
};

}  // namespace trimtab::host
