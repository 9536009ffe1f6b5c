#include "host/loading/call_times.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <mutex>

namespace trimtab::host {
namespace {

constexpr Seconds very_slow = 2;
constexpr std::chrono::minutes slow_warning_interval(10);

struct TimedPlugins {
    std::mutex mutex;
    bool started = false;
    std::map<std::pair<std::string, std::string>, CallTimes> by_kind_and_name;
};

constinit thread_local bool on_loop_thread = false;

/// Never destroyed, since an abandoned thread may end after `main`.
TimedPlugins& timed_plugins() {
    static auto* const plugins = new TimedPlugins;
    return *plugins;
}

Seconds in_seconds(std::int64_t nanoseconds) {
    return static_cast<Seconds>(nanoseconds) / 1e9;
}

}  // namespace

void CallTimes::add(std::chrono::nanoseconds duration, bool succeeded) {
    const Seconds seconds = in_seconds(duration.count());
    ++counts_[static_cast<std::size_t>(std::ranges::lower_bound(bounds, seconds) - bounds.begin())];
    nanoseconds_ += duration.count();
    // A failure, such as a timeout in an outage, is reported as what it is. Quick calls on other threads delay nothing.
    if (succeeded && (on_loop_thread || seconds >= very_slow)) nanoseconds_in_pass_ += duration.count();
}

Seconds CallTimes::total() const {
    return in_seconds(nanoseconds_);
}

std::optional<std::string> CallTimes::end_pass() {
    const Seconds taken = in_seconds(nanoseconds_in_pass_.exchange(0));
    if (taken < very_slow || std::chrono::steady_clock::now() < quiet_until_) return std::nullopt;
    quiet_until_ = std::chrono::steady_clock::now() + slow_warning_interval;
    return fmt::format("The {} plugin \"{}\" is slow: it took {:.1f} s in one pass of the loop, which delays scaling.",
                       kind_, name_, taken);
}

void start_timing_calls() {
    on_loop_thread = true;
    const std::scoped_lock lock(timed_plugins().mutex);
    timed_plugins().started = true;
}

CallTimes* call_times_of(const std::string& kind, const std::string& name) {
    TimedPlugins& plugins = timed_plugins();
    const std::scoped_lock lock(plugins.mutex);
    return plugins.started ? &plugins.by_kind_and_name.try_emplace({kind, name}, kind, name).first->second : nullptr;
}

std::vector<const CallTimes*> all_call_times() {
    std::vector<const CallTimes*> all;
    const std::scoped_lock lock(timed_plugins().mutex);
    for (const auto& [key, times] : timed_plugins().by_kind_and_name) all.push_back(&times);
    return all;
}

std::vector<std::string> slow_plugin_warnings() {
    std::vector<std::string> warnings;
    const std::scoped_lock lock(timed_plugins().mutex);
    for (auto& [key, times] : timed_plugins().by_kind_and_name) {
        if (auto warning = times.end_pass()) warnings.push_back(std::move(*warning));
    }
    return warnings;
}

}  // namespace trimtab::host
