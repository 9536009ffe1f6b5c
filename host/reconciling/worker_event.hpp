#pragma once

#include "host/reconciling/lifecycle.hpp"

namespace trimtab::host {

/// A worker has entered a state, or something else has happened to it. Its first event says why it was bought, or that
/// it was adopted, and its last has the state `gone`.
struct WorkerEvent {
    WorkerId worker = 0;
    Seconds time = 0;
    std::string machine_id;                   ///< empty until the provider names one
    WorkerState state = WorkerState::queued;  ///< afterwards
    std::string reason;                       ///< empty where the state says it all
};

}  // namespace trimtab::host
