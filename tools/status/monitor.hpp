#pragma once

#include <filesystem>

#include "host/daemon/addon.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

/// Watches the loop, and serves what it has seen. The loop's thread hands over a summary a few times a second; it
/// waits for neither a reader nor the disk.
class Monitor final : public Addon {
public:
    /// Keeps its history in `state_dir`, which the caller has locked. `metrics` has to outlive it.
    Monitor(std::string name, const std::filesystem::path& state_dir, Metrics& metrics, std::function<Seconds()> clock);
    Monitor(const Monitor&) = delete;
    Monitor& operator=(const Monitor&) = delete;
    ~Monitor() override;

    /// GET /, /v1/status and /v1/history. The monitor has to outlive their server.
    Routes routes(const StatusSections& sections) override;

    /// Launches are shown with their reasons if the loop plans with `Explain::if_launching`.
    void ticked(const ControlLoop& loop, Planner& planner, Seconds began) override;
    void checked(const ControlLoop& loop, Planner& planner, Seconds began) override;
    /// Any thread may call it.
    void note(const Event& event) override;
    void decided(const ScalingDecision& decision) override;

private:
    class State;
    std::unique_ptr<State> state_;
};

}  // namespace trimtab::tools
