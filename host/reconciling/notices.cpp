#include "host/reconciling/notices.hpp"

#include <fmt/format.h>

#include <span>
#include <utility>

namespace trimtab::host {

void Notices::say(Level level, std::string message) {
    events_.push_back({level, std::move(message)});
}

bool Notices::warn_once(std::string message) {
    constexpr std::size_t remembered = 100'000;
    if (said_.size() >= remembered) said_.clear();
    if (!said_.insert(message).second) return false;
    say(Level::warning, std::move(message));
    return true;
}

void Notices::bad_record(std::string message) {
    if (warn_once(std::move(message))) ++bad_records_;
}

void Notices::tally(std::string_view verb, const WorkerRecord& worker, std::string_view reason) {
    tallies_[{std::string(verb), worker.node_type, std::string(reason)}].push_back(worker.machine_id);
}

void Notices::tally(std::string_view verb, std::string_view node_type, std::int64_t hosts) {
    std::vector<std::string>& machines = tallies_[{std::string(verb), std::string(node_type), ""}];
    machines.resize(machines.size() + static_cast<std::size_t>(hosts));
}

void Notices::update(const std::string& subject, std::string message) {
    if (message.empty()) return clear(subject);
    if (!alarms_.contains(subject)) say(Level::error, message);
    alarms_[subject] = std::move(message);
}

void Notices::raise(const std::string& subject, std::string message) {
    std::string& standing = alarms_[subject];
    if (standing == message) return;
    standing = message;
    say(Level::error, std::move(message));
}

void Notices::clear(const std::string& subject) {
    const auto standing = alarms_.extract(subject);
    if (standing) say(Level::info, "No longer so: " + standing.mapped());
}

std::string Notices::alarm() const {
    std::string text;
    for (const auto& [subject, message] : alarms_) text += (text.empty() ? "" : "\n") + message;
    return text;
}

std::vector<Event> Notices::take_events() {
    // A search of the log has to find every machine, so many of them take several lines.
    constexpr std::size_t most_in_a_line = 50;
    for (auto& [what, machines] : std::exchange(tallies_, {})) {
        const auto& [verb, type, reason] = what;
        std::size_t unnamed = std::erase(machines, "");
        for (std::span<std::string> rest(machines); unnamed > 0 || !rest.empty();) {
            const auto named = rest.first(std::min(rest.size(), most_in_a_line));
            rest = rest.subspan(named.size());
            say(Level::info,
                fmt::format("{} {} node(s) of type {}{}.{}", verb, named.size() + std::exchange(unnamed, 0), type,
                            reason.empty() ? "" : " (" + reason + ")",
                            named.empty() ? "" : fmt::format(" Machines: {}", fmt::join(named, ", "))));
        }
    }
    return std::exchange(events_, {});
}

std::string some_of(const std::vector<std::string_view>& machines) {
    constexpr std::size_t most_named = 5;
    const auto named = std::span(machines).first(std::min(machines.size(), most_named));
    return fmt::format("{} machine(s) ({}{})", machines.size(), fmt::join(named, ", "),
                       named.size() < machines.size() ? ", ..." : "");
}

}  // namespace trimtab::host
