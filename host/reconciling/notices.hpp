#pragma once

#include <set>
#include <tuple>

#include "host/reconciling/records.hpp"

namespace trimtab::host {

/// What the reconciler has to say: events, bad records and alarms.
class Notices {
public:
    void say(Level level, std::string message);
    /// Returns whether the message is new.
    bool warn_once(std::string message);
    /// A bad record comes back with every observation, so each is said and counted once.
    void bad_record(std::string message);
    /// Adds up to one event such as "Removing 2 node(s) of type gpu (idle). Machines: a, b".
    void tally(std::string_view verb, const WorkerRecord& worker, std::string_view reason = {});
    /// The same, for hosts that have no machine yet.
    void tally(std::string_view verb, std::string_view node_type, std::int64_t hosts);

    /// Sets the standing problem with this subject.
    void raise(const std::string& subject, std::string message);
    /// The same, but only its first wording is an event, and an empty message clears it.
    void update(const std::string& subject, std::string message);
    void clear(const std::string& subject);
    /// For a problem that may or may not have ended.
    void forget(const std::string& subject) { alarms_.erase(subject); }
    std::string alarm() const;

    std::vector<Event> take_events();
    std::int64_t bad_records() const { return bad_records_; }

private:
    std::vector<Event> events_;
    /// By verb, type and reason: the machine of each host, which may be empty.
    std::map<std::tuple<std::string, std::string, std::string>, std::vector<std::string>> tallies_;
    std::set<std::string> said_;
    std::int64_t bad_records_ = 0;
    std::map<std::string, std::string> alarms_;
};

/// Such as "2 machine(s) (a, b)".
std::string some_of(const std::vector<std::string_view>& machines);

}  // namespace trimtab::host
