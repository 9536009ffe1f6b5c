#pragma once

#include <deque>

#include "host/model/rules.hpp"
#include "tools/shadow/shadow_fleet.hpp"

namespace trimtab::tools {

/// Places the real cluster's work on the shadow fleet. Its guesses never flatter that fleet: running work never moves
/// to make room, and stays as spread out as it really is.
class WorkMirror {
public:
    explicit WorkMirror(ShadowFleet& fleet) : fleet_(fleet) {}

    /// The real node's work goes to this host for as long as it fits.
    void pair(const std::string& real_id, HostNumber host) { loads_[real_id].host = host; }

    /// Places what runs on `workers`, and then what waits in `observation`, whose demand and gangs become what is left
    /// over. Returns whether all of the running work was placed.
    bool update(const std::vector<Member>& workers, Observation& observation, const Rules& rules, Seconds now);

private:
    /// Equal tasks of one real node, on one shadow host or on none.
    struct TaskGroup : Demand {
        HostNumber host = 0;
    };

    struct Load {
        std::vector<TaskGroup> groups;
        HostNumber host = 0;  ///< the shadow host that mirrors this node
    };

    struct Start : Demand {
        Seconds at = 0;
    };

    void note_waiting(const Observation& observation, Seconds now);
    void match_usage(const Member& real, Resources used, Load& load, Seconds now);
    void restore_placements();
    void place_running(const Member& real, Load& load, Seconds now);
    void find_mirror(const Member& real, const Request& request, Load& load);
    void place_waiting(Observation& observation, Seconds now);
    bool place_gang(const Gang& gang);

    ShadowFleet& fleet_;
    std::map<std::string, Load> loads_;  ///< by real node
    std::map<Request, Seconds> known_;   ///< when each was last seen waiting
    std::deque<Start> starts_;           ///< so recent that the queue may still show them
};

}  // namespace trimtab::tools
