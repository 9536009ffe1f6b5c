#include "host/daemon/stop_signals.hpp"

#include <csignal>

namespace trimtab::host {
namespace {

sigset_t handled_signals() {
    sigset_t signals;
    sigemptyset(&signals);
    for (const int number : {SIGTERM, SIGINT, SIGHUP}) sigaddset(&signals, number);
    return signals;
}

}  // namespace

void StopSignals::hold_back() {
    const sigset_t signals = handled_signals();
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

StopSignals::StopSignals(std::function<void()> wake) {
    // A reader that goes away, of the log or of a reply, must not end the daemon.
    std::signal(SIGPIPE, SIG_IGN);
    hold_back();
    thread_ = std::thread([this, signals = handled_signals(), wake = std::move(wake)] {
        constexpr Seconds grace = 1.5;
        for (int number = 0; sigwait(&signals, &number) == 0 && number == SIGHUP; wake()) hangup_ = true;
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
