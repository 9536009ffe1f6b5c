#include <trimtab/testing/strategy.hpp>

using namespace trimtab;
using namespace trimtab::testing;

int main() {
    StrategyBench strategy(TRIMTAB_PLUGIN_FILE, {.settings = Value::table({{"wait_s", 20}})});
    Round round;
    round.fleet.types.push_back({.node_type = {.name = "small", .resources = units({{"CPU", 4}})}});
    round.waiting.push_back(waiting_tasks(units({{"CPU", 1}}), 10));

    // With no node to wait for, all ten are admitted.
    TRIMTAB_EXPECT(strategy.advise(round).admit[0] == 10);

    add_worker(round.fleet, 0, units({{"CPU", 4}}));
    const Advice advice = strategy.advise(round);
    TRIMTAB_EXPECT(advice.admit[0] == 0 && advice.next_call == strategy.now() + 20);

    strategy.advance_to(advice.next_call);
    round.waiting[0].age = 20;
    TRIMTAB_EXPECT(strategy.advise(round).admit[0] == 10);
}
