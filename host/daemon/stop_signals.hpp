#pragma once

#include <atomic>
#include <functional>
#include <thread>

#include "host/daemon/timing.hpp"

namespace trimtab::host {

/// Turns SIGTERM and SIGINT into a request to stop. Make it before any other thread, and destroy it last: if it is
/// still there shortly after the signal, something is stuck and it exits with 0. That is safe, because the journal is
/// written to survive a kill at any moment.
class StopSignals {
public:
    explicit StopSignals(std::function<void()> wake);
    StopSignals(const StopSignals&) = delete;
    StopSignals& operator=(const StopSignals&) = delete;
    ~StopSignals();

    bool received() const { return received_; }

private:
    std::atomic<bool> received_ = false;
    Bell finished_;
    std::thread thread_;
};

}  // namespace trimtab::host
