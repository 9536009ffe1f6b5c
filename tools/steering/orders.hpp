// What the steering routes do to the loop, and their replies. All of it runs on the loop's thread.
#pragma once

#include "host/loop/control_loop.hpp"
#include "tools/namespace.hpp"

namespace trimtab::tools {

/// `id` is a machine id, a node id, or the start of just one worker's. Gives nothing while the worker's node is being
/// asked whether it is idle, since the answer decides whether it can still be protected. Throws HttpError.
std::optional<Value> act_on_worker(ControlLoop& loop, const std::string& id, WorkerAction action);

/// The status section.
Value steering_status(const ControlLoop& loop);

/// Whether `down` has ended, or else what it waits for.
Value down_progress(const ControlLoop& loop);

}  // namespace trimtab::tools
