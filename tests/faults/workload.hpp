#pragma once

#include "tests/faults/faults.hpp"
#include "tests/support/rig.hpp"

namespace trimtab::test {

/// The work that comes and goes. With `detailed`, it is told apart as tasks and actors, as the strategies need it.
class Workload {
public:
    Workload(Rig& rig, FaultInjector& injector, bool detailed);

    /// Ends some work, and may ask for more, of the size of one of the types.
    void change(const std::vector<NodeType>& types);
    /// Tells the cluster which of the waiting requests are tasks.
    void report_tasks();

private:
    void add(Resources size, double chance_of_tasks);
    void started(Member& node, const Request& request);
    void end_listed_work(Member& node);

    Rig& rig_;
    FaultInjector& injector_;
    const bool detailed_;
    const bool lists_tasks_ = detailed_ && injector_.chance(0.3);
    const bool shares_nodes_ = detailed_ && injector_.chance(0.5);
    std::map<Resources, std::int64_t> waiting_tasks_;  ///< the other requests are actors
    int gangs_ = 0;
    int started_ = 0;
};

/// The size of the hosts that can take the request.
Resources host_size_for(const Request& request);

}  // namespace trimtab::test
