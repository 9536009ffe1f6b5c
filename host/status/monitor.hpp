#pragma once

#include <filesystem>

#include "host/api/metrics.hpp"
#include "host/api/server.hpp"
#include "host/loop/control_loop.hpp"
#include "host/planning/planner.hpp"

namespace trimtab::host {

/// Watches the loop, and serves what it has seen. The loop's thread hands over a summary a few times a second; it
/// waits for neither a reader nor the disk.
class Monitor {
public:
    /// Keeps its history in `state_dir`, which the caller has locked. `metrics` has to outlive it.
    Monitor(std::string name, const std::filesystem::path& state_dir, Metrics& metrics, std::function<Seconds()> clock);
    Monitor(const Monitor&) = delete;
    Monitor& operator=(const Monitor&) = delete;
    ~Monitor();

    /// Adds a top-level member to the status, or replaces one added before. `make` is called on HTTP threads, several
    /// at once; a value that is not `present()` is left out. Any thread may call this.
    void add_section(std::string name, std::function<Value()> make);
    /// GET /, /v1/status and /v1/history. The monitor has to outlive their server.
    Routes routes() const;

    /// On the loop's thread, after each tick. `planner` is the loop's; launches are shown with their reasons if it
    /// plans with `Explain::if_launching`.
    void ticked(const ControlLoop& loop, Planner& planner, Seconds began);
    /// Any thread may call it.
    void note(const Event& event);

private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace trimtab::host
