#pragma once

#include <future>
#include <list>

#include "host/base/latest.hpp"
#include "host/daemon/addon.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

/// Serves drain, protect, pause and down. Each call is carried out on the loop's thread, and is answered once the
/// journal has it.
class SteeringService final : public Addon {
public:
    /// `wake` rouses the loop.
    explicit SteeringService(std::function<void()> wake) : wake_(std::move(wake)) {}

    StatusSections status_sections() override;
    /// It has to outlive their server.
    Routes routes(const StatusSections& sections) override;
    void ticked(const ControlLoop& /*loop*/, Planner& /*planner*/, Seconds /*began*/) override { ticked_ = true; }
    void steer(ControlLoop& loop) override;
    void stopping() override;

private:
    /// Gives the reply, or nothing to be called again after the next tick.
    using Order = std::function<std::optional<Value>(ControlLoop&)>;

    struct Call {
        Order order;
        std::promise<Value> reply;
    };

    Reply carry_out(Order order);

    std::function<void()> wake_;
    bool ticked_ = false;  ///< since the status was last made
    Latest<Value> status_;
    std::mutex mutex_;
    std::list<Call*> calls_;
    bool stopped_ = false;
};

}  // namespace trimtab::tools
