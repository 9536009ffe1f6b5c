#include "host/daemon/stop_signals.hpp"

#include <csignal>

namespace trimtab::host {

StopSignals::StopSignals(std::function<void()> wake) {
    // A reader that goes away, of the log or of a reply, must not end the daemon.
    std::signal(SIGPIPE, SIG_IGN);
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    thread_ = std::thread([this, signals, wake = std::move(wake)] {
        constexpr Seconds grace = 1.5;
        int number = 0;
        sigwait(&signals, &number);
        received_ = true;
        wake();
        if (!finished_.wait(grace)) std::_Exit(0);
    });
}

StopSignals::~StopSignals() {
    finished_.ring();
    pthread_kill(thread_.native_handle(), SIGINT);
    thread_.join();
}

}  // namespace trimtab::host
