// Which workers have an actor. Any actor keeps its node busy, even one that holds no resources.
#pragma once

#include "plugins/ray/gcs.hpp"
#include "plugins/ray/throttle.hpp"

namespace trimtab::ray {

class ActorWatch {
public:
    /// Sets `holds_actor`. Where the GCS does not answer, its last answer stands.
    void mark(std::vector<Member>& members, Gcs& gcs, const Host& host, Deadline deadline);

private:
    std::set<std::string> nodes_;
    Throttle throttle_{1};
};

}  // namespace trimtab::ray
