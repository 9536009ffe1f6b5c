#pragma once

#include "host/loading/instance.hpp"
#include "host/reconciling/advice.hpp"

namespace trimtab::host {

/// The instances of the selected strategies. The daemon, the simulator and `trimtab plan` all call them through this.
class Strategies {
public:
    using ServicesFor = std::function<Services(const std::string& name)>;

    /// A spec with no component is set aside, and left out. Those that are unchanged keep their instances in `earlier`.
    Strategies(const std::vector<PluginSpec>& specs, const ServicesFor& services, const Strategies* earlier = nullptr);

    /// One answer for each strategy, in order. If one fails or breaks a rule, `on_failure` hears of it, and the next
    /// starts from what that one was given.
    std::vector<StrategyAdvice> advise(const Rules& rules, const Snapshot& snapshot,
                                       const std::vector<FleetChange>& changes, const SavedStates& saved,
                                       const std::function<void(const PluginError&)>& on_failure = {});

private:
    struct Slot {
        std::string name;  ///< under which its state is saved; a plugin's second instance is NAME#2
        PluginSpec spec;
        Instance instance;
        bool up_to_date = false;  ///< it has had its saved state, and every change since
    };

    static void call(Slot& slot, trimtab_advise_call inputs, const SavedStates& saved, const Advice& configured,
                     Advice& advice);

    std::vector<std::shared_ptr<Slot>> slots_;
};

}  // namespace trimtab::host
