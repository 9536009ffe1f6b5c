// How much of the demand is tasks. Ray shows a waiting actor just as it does a task, so the actors are subtracted.
#pragma once

#include "plugins/ray/actors.hpp"

namespace trimtab::ray {

class TaskCount {
public:
    TaskCount(Host host, ActorList& actors) : host_(host), actors_(actors) {}

    /// Sets `tasks`. Demand may be `report_period` old. Where the GCS is slow to list actors, growth in demand is left
    /// out until the next list, for a second at most.
    void count(Observation& observation, Seconds report_period, Deadline deadline);

private:
    struct Row {
        std::int64_t count = 0;
        std::int64_t actors = 0;
    };

    struct WaitingActor {
        Resources resources;
        Seconds seen_at = 0;
    };

    void classify(const std::vector<Demand>& demand, Seconds report_period);

    Host host_;
    ActorList& actors_;
    /// The demand when the actors were last listed.
    std::map<Request, Row> rows_;
    Seconds classified_at_ = 0;
    bool failing_ = false;
    /// By id. One that has found a node stays for as long as the demand may still show it.
    std::map<std::string, WaitingActor> waiting_;
    Throttle throttle_{0, 1, 0.05};
};

}  // namespace trimtab::ray
