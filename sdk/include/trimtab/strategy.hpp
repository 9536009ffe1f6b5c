// Write a strategy: derive from ScalingStrategy, define `advise`, and name the class in TRIMTAB_STRATEGY.
// abi/strategy.h has the rules.
#pragma once

#include "trimtab/detail/marshal_strategy.hpp"
#include "trimtab/plugin.hpp"

#if TRIMTAB_ABI_NEEDED < 2
#undef TRIMTAB_ABI_NEEDED
#define TRIMTAB_ABI_NEEDED 2
#endif

namespace trimtab {

/// Decides when to buy, keep and replace. (`Strategy` alone is how a gang's bundles are spread.)
class ScalingStrategy : public detail::Interface {
public:
    /// `advice` comes with the answers of the strategies before this one.
    virtual void advise(const Round& round, Advice& advice) = 0;
};

namespace detail {

struct StrategyBinding {
    using Base = ScalingStrategy;

    template <class Item>
    static void write_back(const std::vector<Item>& answers, Item* destination, std::size_t count) {
        if (answers.size() != count) throw std::logic_error("it has resized an array of its advice");
        std::ranges::copy(answers, destination);
    }

    static trimtab_status advise(void* instance, const trimtab_advise_call* call, const trimtab_error* error) noexcept {
        return guarded(error, [&] {
            const Round round{copy(call->fleet), copy_all<WaitingWork>(call->waiting, call->waiting_count, copy),
                              copy_all<FleetChange>(call->changes, call->change_count, copy), copy(call->saved)};
            const std::size_t nodes = round.fleet.nodes.size();
            Advice advice{.admit = {call->admit, call->admit + round.waiting.size()},
                          .idle_timeout = {call->idle_timeout, call->idle_timeout + nodes},
                          .cordon = {call->cordon, call->cordon + nodes}};
            static_cast<ScalingStrategy*>(instance)->advise(round, advice);

            write_back(advice.admit, call->admit, round.waiting.size());
            write_back(advice.idle_timeout, call->idle_timeout, nodes);
            write_back(advice.cordon, call->cordon, nodes);
            *call->next_call = advice.next_call;
            Arena arena;
            for (const Advice::Reserve& reserve : advice.reserve) call->reserve(call->context, lend(arena, reserve));
            for (const Advice::Replace& replace : advice.replace) call->replace(call->context, lend(arena, replace));
            for (const Advice::Note& note : advice.notes) call->explain(call->context, lend(arena, note));
            if (advice.save) call->save(call->context, lend(*advice.save));
        });
    }

    static constexpr std::string_view id = TRIMTAB_STRATEGY_TABLE;
    static constexpr trimtab_strategy table{TRIMTAB_STRATEGY_SIZE, 0, advise};
};

}  // namespace detail
}  // namespace trimtab

#define TRIMTAB_STRATEGY(Plugin, name, description) \
    TRIMTAB_DETAIL_EXPORT(StrategyBinding, "strategy", Plugin, name, description)
