#include "host/reconciling/notices.hpp"

#include <fmt/format.h>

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

void Notices::tally(std::string_view verb, std::string_view node_type, std::string_view reason, std::int64_t hosts) {
    tallies_[{std::string(verb), std::string(node_type), std::string(reason)}] += hosts;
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
    for (const auto& [what, hosts] : std::exchange(tallies_, {})) {
        const auto& [verb, type, reason] = what;
        say(Level::info,
            fmt::format("{} {} node(s) of type {}{}.", verb, hosts, type, reason.empty() ? "" : " (" + reason + ")"));
    }
    return std::exchange(events_, {});
}

}  // namespace trimtab::host
