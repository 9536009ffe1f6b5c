#pragma once

#include <deque>

#include "host/model/rules.hpp"
#include "tools/shadow/imagined_fleet.hpp"

namespace trimtab::tools {

/// Gives the imagined fleet the real cluster's work to hold. Where it has to guess, it guesses against that fleet:
/// running work never moves to make room, and stays as spread out as it really is.
class WorkMirror {
public:
    explicit WorkMirror(ImaginedFleet& fleet) : fleet_(fleet) {}

    /// The real node's work goes to this host for as long as it fits.
    void pair(const std::string& real_id, HostNumber host) { loads_[real_id].host = host; }

    /// Seats what runs on `workers`, and then what waits in `observation`, whose demand and gangs become what is left
    /// over. Returns whether all of the running work has a seat.
    bool reflect(const std::vector<Member>& workers, Observation& observation, const Rules& rules, Seconds now);

private:
    /// Equal tasks of one real node, on one imagined host or on none.
    struct Piece : Demand {
        HostNumber host = 0;
    };

    struct Load {
        std::vector<Piece> pieces;
        HostNumber host = 0;  ///< its double
    };

    struct Start : Demand {
        Seconds at = 0;
    };

    void remember(const Observation& observation, Seconds now);
    void follow(const Member& real, Resources used, Load& load, Seconds now);
    void restore_seats();
    void seat_running(const Member& real, Load& load, Seconds now);
    void find_double(const Member& real, const Request& request, Load& load);
    void seat_waiting(Observation& observation, Seconds now);
    bool seat(const Gang& gang);

    ImaginedFleet& fleet_;
    std::map<std::string, Load> loads_;  ///< by real node
    std::map<Request, Seconds> known_;   ///< when each was last seen waiting
    std::deque<Start> starts_;           ///< so recent that the queue may still show them
};

}  // namespace trimtab::tools
