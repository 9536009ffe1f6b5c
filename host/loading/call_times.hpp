// How long calls into each plugin take. Only the daemon times them, so a simulation reads no real clock.
#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "trimtab/model.hpp"

namespace trimtab::host {

/// Of all the instances and builds of one plugin. Any thread may add to it and read it, and it is never freed.
class CallTimes {
public:
    static constexpr auto bounds = std::to_array<Seconds>({1e-5, 1e-4, 1e-3, 0.01, 0.1, 1, 10});

    CallTimes(std::string kind, std::string name) : kind_(std::move(kind)), name_(std::move(name)) {}

    void add(std::chrono::nanoseconds duration, bool succeeded);

    const std::string& kind() const { return kind_; }
    const std::string& name() const { return name_; }
    Seconds total() const;
    /// For each bound, the calls that it is the least bound of. The last count is of those above all.
    std::vector<std::int64_t> counts() const { return {counts_.begin(), counts_.end()}; }

    /// For the loop's thread: a warning if the plugin was very slow since the last call, and has had none of late.
    std::optional<std::string> end_pass();

private:
    std::string kind_;
    std::string name_;
    std::array<std::atomic<std::int64_t>, bounds.size() + 1> counts_{};
    std::atomic<std::int64_t> nanoseconds_ = 0;
    std::atomic<std::int64_t> nanoseconds_in_pass_ = 0;
    std::chrono::steady_clock::time_point quiet_until_;
};

/// For the instances that are made from now on. To be called on the loop's thread.
void start_timing_calls();
/// Null until then.
CallTimes* call_times_of(const std::string& kind, const std::string& name);
std::vector<const CallTimes*> all_call_times();
/// To be called after each pass of the loop.
std::vector<std::string> slow_plugin_warnings();

}  // namespace trimtab::host
