#pragma once

#include <unordered_map>

#include "estimate.hpp"
#include "trimtab/strategy_model.hpp"

namespace trimtab::strategies {

/// Keeps new work off the nodes that are worth emptying, for as long as that pays.
class Cordons {
public:
    explicit Cordons(double min_saving) : min_saving_(min_saving) {}

    /// Comes first in each round.
    void follow(const Round& round);
    /// Cordons the node, or lifts its cordon, by what its work would cost elsewhere. Returns true if an equal node is
    /// on sale for less, and the planner is to be asked whether the scorers would buy it.
    bool consider(const FleetView& fleet, std::uint32_t index, Estimate& estimate, bool may_ask);
    void lift(std::int64_t worker);
    void lift_all();
    /// Lifts the cordons that stand in the way of waiting work, and puts the rest into the advice.
    void advise(const Round& round, Seconds boot_time, Advice& advice);

private:
    enum class Reason {
        none,
        spare,       ///< the other nodes have room for its work
        oversized,   ///< or nodes of at most half its price could hold that
        overpriced,  ///< an equal node is on sale for less
        stranded,    ///< its GPUs are all taken, and cheap work on its spare CPUs could outlast the work on them
    };

    struct Worker {
        Reason reason = Reason::none;
        double saving = 0;  ///< per hour, once it has gone
        Seconds since = 0;
        bool turns_work_away = false;
        bool passed_over = false;  ///< a cheaper node has been bought for such work
        Seconds paused_until = 0;
        Resources available;
        Seconds changed = 0;  ///< when its usage last did
    };

    static std::string reason_text(const Worker& worker);
    void follow(const FleetNode& node, double cheapest_launch);
    void set(Worker& worker, Reason reason, double saving) const;
    bool outweighs(Worker& worker, const FleetNode& node, double price_of_work, Seconds boot_time) const;

    double min_saving_;
    Seconds now_ = 0;
    std::unordered_map<std::int64_t, Worker> workers_;
};

}  // namespace trimtab::strategies
