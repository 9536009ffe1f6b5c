// Write a strategy: derive from ScalingStrategy, define `advise`, and name the class in TRIMTAB_STRATEGY.
// abi/strategy.h has the rules.
#pragma once

#include <utility>

#include "trimtab/detail/marshal_strategy.hpp"
#include "trimtab/plugin.hpp"

#if TRIMTAB_ABI_NEEDED < 2
#undef TRIMTAB_ABI_NEEDED
#define TRIMTAB_ABI_NEEDED 2
#endif

namespace trimtab {

/// The parts of a node that take long to copy.
struct NodeDetails {
    bool total = false;
    bool available = false;
    bool labels = false;
};

/// Decides when to buy, keep and replace. (`Strategy` alone is how a gang's bundles are spread.)
class ScalingStrategy : public detail::Interface {
public:
    /// `advice` comes with the answers of the strategies before this one.
    virtual void advise(const Round& round, Advice& advice) = 0;
    /// Which of them `advise` is going to read; the others stay empty. `outline` is the round without any.
    virtual NodeDetails details_needed(const Round& /*outline*/) { return {true, true, true}; }
};

namespace detail {

struct StrategyBinding {
    using Base = ScalingStrategy;

    template <class Item>
    static void write_back(const std::vector<Item>& answers, Item* destination, std::size_t count) {
        if (answers.size() != count) throw std::logic_error("it has resized an array of its advice");
        std::ranges::copy(answers, destination);
    }

    static FleetNode outline_of(const trimtab_fleet_node* lent) {
        trimtab_fleet_node node = known_part(lent);
        node.total = node.available = {};
        node.labels = {};
        return copy(&node);
    }

    static Round round_for(ScalingStrategy& strategy, const trimtab_advise_call& call) {
        trimtab_fleet fleet = known_part(call.fleet);
        const std::span nodes(fleet.nodes, std::exchange(fleet.node_count, 0));
        Round round{copy(&fleet), copy_all<WaitingWork>(call.waiting, call.waiting_count, copy),
                    copy_all<FleetChange>(call.changes, call.change_count, copy), copy(call.saved)};
        round.fleet.nodes = copy_all<FleetNode>(nodes.data(), nodes.size(), outline_of);
        const NodeDetails needed = strategy.details_needed(round);
        for (std::size_t index = 0; index < nodes.size(); ++index) {
            FleetNode& node = round.fleet.nodes[index];
            if (needed.total) node.total = copy(nodes[index]->total);
            if (needed.available) node.available = copy(nodes[index]->available);
            if (needed.labels) node.labels = copy(nodes[index]->labels);
        }
        return round;
    }

    static trimtab_status advise(void* instance, const trimtab_advise_call* call, const trimtab_error* error) noexcept {
        return guarded(error, [&] {
            ScalingStrategy& strategy = *static_cast<ScalingStrategy*>(instance);
            const Round round = round_for(strategy, *call);
            const std::size_t nodes = round.fleet.nodes.size();
            Advice advice{.admit = {call->admit, call->admit + round.waiting.size()},
                          .idle_timeout = {call->idle_timeout, call->idle_timeout + nodes},
                          .cordon = {call->cordon, call->cordon + nodes}};
            strategy.advise(round, advice);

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
