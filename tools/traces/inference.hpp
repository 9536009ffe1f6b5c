// A cluster shows how much waits and how much is in use, but not its tasks. This finds tasks that explain both.
#pragma once

#include "tools/traces/trace.hpp"

namespace trimtab::tools {

struct DemandHistory {
    /// Equal requests that joined the queue together and left it together.
    struct Wait {
        const Request* request = nullptr;
        std::int64_t count = 0;
        Seconds arrival = 0;
        Seconds left = 0;
        bool unserved = false;            ///< still waiting when the history ends
        std::optional<std::size_t> gang;  ///< of which these are bundles
        bool actors = false;
    };

    struct Usage {
        Seconds time = 0;
        std::size_t node = 0;
        Resources used;
    };

    struct WaitingGang {
        Seconds arrival = 0;
        Trace::Shape shape;
    };

    std::set<Request> requests;
    std::vector<Wait> waits;   ///< in order of leaving
    std::vector<Usage> usage;  ///< in order of time
    std::vector<WaitingGang> gangs;
    Seconds lag = 0;  ///< how far the queue and the usage may be out of step
    Seconds end = 0;
};

/// Adds jobs to `trace` whose resources times durations come to the history's usage, plus those never served.
/// Throws std::length_error past `most_tasks`.
void infer_work(const DemandHistory& history, std::int64_t most_tasks, Trace& trace);

}  // namespace trimtab::tools
