#pragma once

#include <condition_variable>
#include <thread>

#include "api.hpp"
#include "pod.hpp"

namespace trimtab::kuberay {

/// The cluster's pods, listed once and then kept up to date by a watch. It contacts nothing until first asked.
class PodWatch {
public:
    PodWatch(Host host, Api& api) : host_(host), api_(api) {}

    /// Waits for a list that is under way. Throws what the last one threw, rather than give pods that may be stale.
    Pods pods(const Stop& stop);

private:
    void run(const Stop& stop);
    void list(const Stop& stop);
    /// Returns when the pods have to be listed again.
    void follow(const Stop& stop);
    void take(const Value& event);
    void set_state(std::optional<Pods> pods, std::exception_ptr error = nullptr);

    Host host_;
    Api& api_;
    std::string version_;  ///< the thread's own
    std::mutex mutex_;
    std::condition_variable_any changed_;
    std::optional<Pods> pods_;
    std::exception_ptr error_;
    std::jthread thread_;
};

}  // namespace trimtab::kuberay
